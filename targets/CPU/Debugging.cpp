// Prints and assertions, in the words that the interpreter uses.

#include "CPU/ProgramEmitter.h"
#include "CPU/Support/Launch.h"

using namespace mlir;

namespace tritonc::cpu {
namespace {

/// One call of `printf`, so that lines from several threads do not mix.
class Message {
public:
  explicit Message(ProgramEmitter &emitter) : emitter(emitter), builder(emitter.builder) {}

  void add(const Twine &directive, llvm::Value *argument) {
    format += directive.str();
    arguments.push_back(argument);
  }
  void addText(const Twine &text) { add("%s", builder.CreateGlobalString(text.str())); }

  void addProgram() {
    for (unsigned axis = 0; axis < 3; ++axis)
      add(axis ? ", %u" : "%u", emitter.programId(axis));
  }

  /// With `padsTo`, each coordinate is as wide as the largest of its axis.
  void addIndex(const Position &position, Type padsTo = {}) {
    for (auto [axis, coordinate] : llvm::enumerate(position.coordinates)) {
      size_t width = padsTo ? std::to_string(sideOf(padsTo, axis) - 1).size() : 1;
      add(Twine(axis ? ", %" : "%") + Twine(width) + "llu", coordinate);
    }
  }

  void addElement(llvm::Value *value, Type type, bool isSigned, bool hex) {
    unsigned bits = tile::elementBits(type);
    if (isa<tile::PointerType>(type))
      return add("0x%llx", value);
    if (isa<FloatType>(type) && !hex)
      return add("%f", emitter.elements.convert(value, type, Float64Type::get(type.getContext())));
    isSigned = isSigned && !hex && bits > 1;
    value = builder.CreateIntCast(builder.CreateBitCast(value, builder.getIntNTy(bits)),
                                  builder.getInt64Ty(), isSigned);
    add(hex ? fmt::format("0x%0{}llx", (bits + 3) / 4) : isSigned ? "%lld" : "%llu", value);
  }

  void print(bool isError) {
    constexpr int standardError = 2;
    arguments.insert(arguments.begin(), builder.CreateGlobalString(format + "\n"));
    SmallVector<llvm::Type *> fixed = {builder.getPtrTy()};
    if (isError) {
      arguments.insert(arguments.begin(), builder.getInt32(standardError));
      fixed.insert(fixed.begin(), builder.getInt32Ty());
    }
    llvm::Module *module = builder.GetInsertBlock()->getModule();
    auto *type = llvm::FunctionType::get(builder.getInt32Ty(), fixed, /*isVarArg=*/true);
    builder.CreateCall(module->getOrInsertFunction(isError ? "dprintf" : "printf", type),
                       arguments);
  }

private:
  ProgramEmitter &emitter;
  llvm::IRBuilder<> &builder;
  std::string format;
  SmallVector<llvm::Value *> arguments;
};

void emitPrint(ProgramEmitter &emitter, tile::PrintOp op) {
  StringRef prefix = op.getPrefix();
  prefix.consume_front(" ");
  auto start = [&] {
    Message message(emitter);
    message.addText("pid (");
    message.addProgram();
    return message;
  };
  if (op.getValues().empty()) {
    Message message = start();
    message.addText(") " + prefix);
    message.print(false);
  }
  for (auto [number, value] : llvm::enumerate(op.getValues())) {
    std::string operand = op.getValues().size() > 1 ? fmt::format("(operand {}) ", number) : "";
    emitter.forEach(value.getType(), 1, [&](const Position &at) {
      Message message = start();
      message.addText(") idx (");
      message.addIndex(at, value.getType());
      message.addText((prefix == ": " ? ")" : ") ") + prefix + operand);
      message.addElement(emitter.read(value, at), getElementTypeOrSelf(value),
                         op.getIsSigned()[number], op.getHex());
      message.print(false);
    });
  }
}

void emitAssert(ProgramEmitter &emitter, tile::AssertOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  std::string text = op.getMessage().empty() ? "" : ": " + op.getMessage().str();
  std::string where;
  if (auto position = op.getLoc()->findInstanceOf<FileLineColRange>())
    where = fmt::format("{}:{}:{}: ", llvm::sys::path::filename(position.getFilename()).str(),
                        position.getStartLine(), position.getStartColumn());

  emitter.forEach(op.getCondition().getType(), 1, [&](const Position &at) {
    emitter.emitIf(builder.CreateNot(emitter.read(op.getCondition(), at)), [&] {
      Message message(emitter);
      message.addText(where + "error: assertion failed" + text + ", in program (");
      message.addProgram();
      message.addText(at.coordinates.empty() ? ")" : ") at index [");
      message.addIndex(at);
      message.addText(at.coordinates.empty() ? "" : "]");
      message.print(true);
      builder.CreateRet(builder.getInt32(static_cast<int32_t>(Status::AssertionFailed)));
      builder.SetInsertPoint(emitter.elements.newBlock());
    });
  });
}

} // namespace

bool emitDebugging(ProgramEmitter &emitter, Operation *op) {
  if (auto print = dyn_cast<tile::PrintOp>(op))
    emitPrint(emitter, print);
  else if (auto assertion = dyn_cast<tile::AssertOp>(op))
    emitAssert(emitter, assertion);
  else
    return false;
  return true;
}

} // namespace tritonc::cpu
