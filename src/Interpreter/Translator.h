#ifndef TRITONC_INTERPRETER_TRANSLATOR_H
#define TRITONC_INTERPRETER_TRANSLATOR_H

// The interpreter does not walk the IR at run time. It translates the kernel once into a flat list
// of steps, each a closure that does one op to whole tiles. Control flow becomes jumps, so a
// program's whole state is a position and an array, and a program that waits can be set aside.

#include "Interpreter/Interpreter.h"
#include "Numerics/FloatFormat.h"
#include "Tile/IR/TileDialect.h"

#include <functional>
#include <map>
#include <span>

namespace tritonc::interpreter {

/// Where a value lives in a program's storage. Each element is a bit pattern, zero-extended to 64
/// bits, and tiles are row-major. An absent operand has size zero.
struct Slot {
  size_t offset = 0;
  size_t size = 0;

  explicit operator bool() const { return size != 0; }
};
using Slots = llvm::SmallVector<Slot>;

enum class Outcome : uint8_t {
  Continue,
  /// The program has polled for a while, and others should get a turn.
  Yield,
  /// The program will repeat itself until another one changes memory.
  Blocked,
  Fault,
};

/// What the programs of a launch share.
struct Device {
  const Launch &launch;
  const SourceManager &sources;
  DiagnosticEngine &diagnostics;
  /// Counts the writes that changed memory.
  uint64_t changes = 0;
  llvm::DenseSet<mlir::Operation *> warned = {};
};

/// One running instance of the kernel.
struct Program {
  Device &device;
  std::array<int64_t, 3> id = {};
  std::vector<uint64_t> storage = {};
  /// The next step to run.
  size_t position = 0;
  /// The loop in which it last gave way.
  mlir::Operation *waitsIn = nullptr;

  std::span<uint64_t> operator[](Slot slot) { return {storage.data() + slot.offset, slot.size}; }
  uint64_t &scalar(Slot slot) { return storage[slot.offset]; }

  /// Reports an error about element `index` of a value of type `type`, which may be null.
  Outcome fault(mlir::Operation *op, const llvm::Twine &message, mlir::Type type = {},
                size_t index = 0);
  /// As `fault`, but the run goes on. An op warns once per launch.
  void warn(mlir::Operation *op, const llvm::Twine &message, mlir::Type type, size_t index);
};

using Step = std::function<Outcome(Program &)>;
using Steps = std::vector<Step>;

/// Runs from the program's position to the end, or to the first step that does not continue.
Outcome execute(const Steps &steps, Program &program);

class Translator {
public:
  explicit Translator(Device &device) : device(device) {}

  /// Gives the block's arguments their slots. They are never reused.
  Slots defineArguments(mlir::Block &block);
  /// Appends the steps of a block, then copies what its terminator passes to `destinations`.
  void translate(mlir::Block &block, llvm::ArrayRef<Slot> destinations);
  /// As `translate`, into a list of its own.
  Steps translateApart(mlir::Block &block, llvm::ArrayRef<Slot> destinations);

  Slot slot(mlir::Value value) const { return slots.lookup(value); }
  Slots slotsOf(mlir::ValueRange values) const;
  /// Storage that no value shares.
  Slot allocate(size_t size);
  size_t storageSize() const { return used; }

  void emitStep(Step step) { steps.push_back(std::move(step)); }
  /// Appends a step that cannot fail.
  template <typename Action>
  void emit(Action action) {
    emitStep([action = std::move(action)](Program &program) {
      action(program);
      return Outcome::Continue;
    });
  }
  /// Copies as if all at once.
  void emitCopies(llvm::ArrayRef<Slot> from, llvm::ArrayRef<Slot> to);
  /// The position of the next step to be emitted.
  size_t here() const { return steps.size(); }
  /// Holds a place for a forward jump, whose target is not known yet.
  size_t reserveStep();
  void setStep(size_t position, Step step) { steps[position] = std::move(step); }

  void error(mlir::Operation *op, const llvm::Twine &message);
  bool hasFailed() const { return failed; }

private:
  void translate(mlir::Operation *op);
  void define(mlir::Value value);

  Device &device;
  Steps steps;
  llvm::DenseMap<mlir::Value, Slot> slots;
  /// The offsets of dead values, by size.
  std::map<size_t, std::vector<size_t>> reusable;
  size_t used = 0;
  bool failed = false;
};

// Each of these translates one family of ops, and returns whether `op` belongs to it.
bool translateCombining(Translator &translator, mlir::Operation *op);
bool translateControlFlow(Translator &translator, mlir::Operation *op);
bool translateDebugging(Translator &translator, mlir::Operation *op);
bool translateElementwise(Translator &translator, mlir::Operation *op);
bool translateInlineAsm(Translator &translator, mlir::Operation *op);
bool translateMemory(Translator &translator, mlir::Operation *op);
bool translateShape(Translator &translator, mlir::Operation *op);

/// How to read the bit patterns of a scalar or a tile.
struct ElementType {
  explicit ElementType(mlir::Type type);

  unsigned bits;
  bool isFloat = false;
  numerics::FloatFormat format = numerics::FloatFormat::F64;

  uint64_t truncate(uint64_t value) const { return value & (~uint64_t(0) >> (64 - bits)); }
  int64_t toSigned(uint64_t value) const { return llvm::SignExtend64(value, bits); }
  double decode(uint64_t value) const { return numerics::decode(format, value); }
  uint64_t encode(double value) const { return numerics::encode(format, value); }
  /// The size in memory.
  unsigned bytes() const { return (bits + 7) / 8; }
};

/// The element type that a pointer, or a tile of pointers, points to.
ElementType pointeeOf(mlir::Type pointers);

/// A row-major tile seen along one axis: `outer` groups of `length` rows of `inner` elements.
struct AxisView {
  AxisView(mlir::Type type, unsigned axis);

  size_t outer = 1;
  size_t length = 1;
  size_t inner = 1;

  size_t lineCount() const { return outer * inner; }
  /// The element at `position` along the axis in line number `line`.
  size_t at(size_t line, size_t position) const {
    return (line / inner * length + position) * inner + line % inner;
  }
};

/// The coordinates of element `index`.
llvm::SmallVector<int64_t> coordinatesOf(mlir::Type type, size_t index);

} // namespace tritonc::interpreter

#endif
