// `tl.device_print` and `tl.device_assert`. The lines printed are the interpreter's, in any order.

#include "Tile/Lowering/SourceLines.h"
#include "TileGPU/Lowering/GlobalAccesses.h"
#include "TileGPU/Lowering/Lowerings.h"

#include "llvm/Support/Path.h"

#include <fmt/format.h>

using namespace mlir;

namespace tritonc::tilegpu {

namespace {
/// A call of `printf` in the making.
struct Line {
  void addText(StringRef text) {
    for (char character : text)
      format.append(character == '%' ? 2 : 1, character);
  }
  void add(StringRef conversion, llvm::Value *argument) {
    format += conversion;
    arguments.push_back(argument);
  }

  std::string format;
  Registers arguments;
};
} // namespace

static void addElement(ThreadEmitter &emitter, Line &line, llvm::Value *element, Type type,
                       bool isSigned, bool hex) {
  llvm::IRBuilder<> &builder = emitter.builder;
  unsigned bits = tile::elementBits(type);
  llvm::Type *i64 = builder.getInt64Ty();
  if (hex || isa<tile::PointerType>(type))
    return line.add(
        hex ? fmt::format("0x%0{}llx", llvm::divideCeil(bits, 4)) : "0x%llx",
        builder.CreateZExt(builder.CreateBitOrPointerCast(element, builder.getIntNTy(bits)), i64));
  if (auto real = dyn_cast<FloatType>(type))
    return line.add("%f",
                    emitter.scalars.castFloat(element, real, Float64Type::get(type.getContext()),
                                              tile::Rounding::NearestEven));
  line.add(isSigned ? "%lld" : "%llu", builder.CreateIntCast(element, i64, isSigned && bits > 1));
}

static void addCoordinates(llvm::IRBuilder<> &builder, Line &line, Shape shape,
                           llvm::Value *index) {
  for (unsigned number = 0; number < shape.size(); ++number) {
    AxisBits axis(shape, number);
    line.add(fmt::format("{}%{}u", number ? ", " : "", std::to_string(shape[number] - 1).size()),
             builder.CreateLShr(builder.CreateAnd(index, axis.mask()), axis.shift));
  }
}

static void lowerPrint(ThreadEmitter &emitter, tile::PrintOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  StringRef prefix = op.getPrefix();
  prefix.consume_front(" ");
  Line start;
  for (unsigned axis = 0; axis < 3; ++axis)
    start.add(axis ? ", %u" : "pid (%u",
              inPrograms(emitter, op, axis, emitter.primitives.blockId(axis)));
  start.addText(") ");
  auto finish = [&](const Line &line) {
    emitter.primitives.print(line.format + "\n", line.arguments);
  };
  if (op.getValues().empty()) {
    start.addText(prefix);
    return emitter.ifThen(builder.CreateIsNull(emitter.threadId()), [&] { finish(start); });
  }

  for (auto [operand, value] : llvm::enumerate(op.getValues())) {
    Layout layout = emitter.layoutOf(value);
    emitter.ifThen(emitter.isFirstReplica(layout), [&] {
      for (auto [number, element] : llvm::enumerate(emitter.get(value))) {
        Line line = start;
        line.addText("idx (");
        addCoordinates(builder, line, tile::shapeOf(value.getType()),
                       builder.CreateOr(emitter.firstIndex(layout), layout.registers()(number)));
        line.addText((prefix == ": " ? ")" : ") ") + prefix.str());
        if (op.getValues().size() > 1)
          line.addText(fmt::format("(operand {}) ", operand));
        addElement(emitter, line, element, getElementTypeOrSelf(value), op.getIsSigned()[operand],
                   op.getHex());
        finish(line);
      }
    });
  }
}

static void lowerAssert(ThreadEmitter &emitter, tile::AssertOp op) {
  llvm::Value *holds = emitter.builder.getTrue();
  for (llvm::Value *element : emitter.get(op.getCondition()))
    holds = conjoin(emitter.builder, holds, element);
  tile::SourcePosition position = tile::positionOf(op.getLoc());
  emitter.ifThen(emitter.builder.CreateNot(holds), [&] {
    emitter.primitives.failAssertion(op.getMessage(), llvm::sys::path::filename(position.file),
                                     position.line);
  });
  // No thread may run ahead into the access that the assertion guards.
  if (isa<RankedTensorType>(op.getCondition().getType()))
    emitter.barrier();
}

void addDebugLowerings(ThreadEmitter &emitter) {
  emitter.on<tile::PrintOp>(lowerPrint);
  emitter.on<tile::AssertOp>(lowerAssert);
}

} // namespace tritonc::tilegpu
