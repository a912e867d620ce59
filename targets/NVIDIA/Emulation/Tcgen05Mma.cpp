// `tcgen05.mma`: one thread starts D = A * B + D, with D in tensor memory, B in shared memory and A
// in either. K covers 32 bytes. Each block of a pair has half the rows of A and D, and half the
// columns of B. Row `r` of a block's D, and of an A in tensor memory, lies in:
//
//   Rows in the block    Lane
//   128                  r
//   64, alone            32 * (r / 16) + r % 16, or 16 further if the address says so
//   64, in a pair        r for the first half of N, and 64 + r for the second
//
// The block scales of row or column `i` are bytes of lane i % 32 in column i / 32, with a copy in
// each quarter of the lanes.

#include "MatrixDescriptor.h"
#include "Microscaling.h"
#include "Tcgen05.h"

#include "Emulator/Matrix.h"
#include "Numerics/MatrixProduct.h"

#include <fmt/format.h>

#include <cstring>

using llvm::StringRef;
using tritonc::emulator::Block;
using tritonc::emulator::ElementType;
using tritonc::emulator::Matrix;
using tritonc::numerics::FloatFormat;

namespace tritonc::nvidia::emulation {
namespace {

constexpr unsigned depthBytes = 32;

enum class Kind : uint8_t { F16, Tf32, I8, F8f6f4, Mxf8f6f4, Mxf4, Mxf4nvf4 };

/// What the instruction's text says.
struct Form {
  bool isScaled() const { return kind >= Kind::Mxf8f6f4; }
  /// The other kinds give a narrow float a whole byte of K.
  bool packsFp4() const { return kind >= Kind::Mxf4; }
  unsigned depth() const {
    return kind == Kind::Tf32 ? 8 : kind == Kind::F16 ? 16 : packsFp4() ? 64 : 32;
  }

  Kind kind;
  unsigned groupSize;
  /// For each row of A and column of B.
  unsigned scales = 0;
  ptx::Operand d, a, b, aScales, bScales;
  Slot descriptor = 0, accumulates = 0;
};

/// What the instruction descriptor says of A or B.
struct Factor {
  unsigned bits() const { return narrow ? narrow->bits : type->bits(); }
  /// Element `index` of a packed array, which must have a byte to spare.
  double read(const char *data, unsigned index) const {
    if (!narrow)
      return type->read(data, index);
    uint16_t both = 0;
    std::memcpy(&both, data + index * narrow->bits / 8, sizeof both);
    return narrow->value(both >> (index * narrow->bits % 8));
  }

  std::optional<ElementType> type;
  const NarrowFloat *narrow = nullptr;
  bool isTransposed = false;
  unsigned firstScale = 0;
};

/// One execution of the instruction.
class TensorProduct {
public:
  TensorProduct(Thread &thread, const Form &form)
      : thread(thread), form(form), bits(word(thread.slots, form.descriptor)), m(16 * field(24, 5)),
        n(8 * field(17, 6)), rows(m / form.groupSize), width(n / form.groupSize),
        a(factor(field(7, 3), field(15, 1), field(29, 2))),
        b(factor(field(10, 3), field(16, 1), field(4, 2))),
        done(State::own(thread).tensorPipe.cut(thread)) {}

  void run();

private:
  enum class SumType : uint8_t { F16, F32, S32 };

  unsigned field(unsigned first, unsigned count) const {
    return bits >> first & ((1U << count) - 1);
  }
  SumType sumType() const {
    return form.isScaled() ? SumType::F32 : static_cast<SumType>(field(4, 2));
  }
  bool isInTensorMemory() const { return form.a.kind == ptx::Operand::Kind::Address; }
  [[noreturn]] void refuse(const std::string &problem) const {
    thread.fail(fmt::format("malformed descriptor: the instruction descriptor {:#010x} of {} {}",
                            bits, thread.site().name, problem));
  }

  Factor factor(unsigned code, bool isTransposed, unsigned firstScale) const;
  void checkFields() const;
  void checkShape() const;
  TensorAddress start(const ptx::Operand &operand) const;
  /// Of the 16 rows from `row` on, for the columns of B that block `half` of the group has.
  unsigned laneOf(unsigned row, unsigned half) const {
    return rows == tensorLanes ? row : form.groupSize == 2 ? rows * half + row : 2 * row;
  }
  template <typename Put>
  void readShared(const Block &block, const Factor &factor, Slot descriptor, unsigned side,
                  Put put) const;
  Matrix readLeft(Block &block, unsigned half) const;
  template <typename Element>
  void scale(Block &block, const Factor &factor, const ptx::Operand &place, unsigned first,
             unsigned count, Element element) const;
  void accumulate(Block &block, unsigned half, Matrix &left, const Matrix &right) const;

  Thread &thread;
  const Form &form;
  uint32_t bits;
  unsigned m, n;
  /// Of A and of B in each block.
  unsigned rows, width;
  Factor a, b;
  emulator::Stamp done;
};

} // namespace

Factor TensorProduct::factor(unsigned code, bool isTransposed, unsigned firstScale) const {
  Factor result{.isTransposed = isTransposed, .firstScale = firstScale};
  if (form.packsFp4()) {
    result.narrow = code == 1 ? &e2m1 : nullptr;
  } else if (form.kind == Kind::Tf32) {
    if (code == 2)
      result.type = ElementType::tf32();
  } else if (form.kind == Kind::F16) {
    if (code < 2)
      result.type = ElementType::real(code == 0 ? FloatFormat::F16 : FloatFormat::BF16);
  } else if (form.kind == Kind::I8) {
    if (code < 2)
      result.type = ElementType::integer(8, /*isSigned=*/code == 1);
  } else if (code < 2) {
    result.type = ElementType::real(code == 0 ? FloatFormat::E4M3FN : FloatFormat::E5M2);
  } else {
    result.narrow = code == 3 ? &e2m3 : code == 4 ? &e3m2 : code == 5 ? &e2m1 : nullptr;
  }
  if (!result.type && !result.narrow)
    refuse(fmt::format("has the type {} for a factor", code));
  return result;
}

void TensorProduct::checkFields() const {
  // Among them are sparsity, K = 96 and the shift of `.ws`, which the emulator does not have.
  uint32_t reserved = form.isScaled()         ? 0x8700004f
                      : form.kind == Kind::I8 ? 0xe0806044
                                              : 0xe080004c;
  if ((bits & reserved) != 0)
    refuse(fmt::format("sets bit {}", llvm::countr_zero(bits & reserved)));
  bool allowsHalfSums = form.kind == Kind::F8f6f4 || (form.kind == Kind::F16 && field(7, 6) == 0);
  if (sumType() != (form.kind == Kind::I8 ? SumType::S32 : SumType::F32) &&
      !(allowsHalfSums && sumType() == SumType::F16))
    refuse(fmt::format("has the type {} for the sum", field(4, 2)));
  if (form.kind == Kind::F16 && field(7, 3) != field(10, 3))
    refuse("mixes f16 and bf16");
  if ((form.packsFp4() && b.isTransposed) ||
      ((form.packsFp4() || isInTensorMemory()) && a.isTransposed))
    refuse("transposes a factor that must run along K");
  if (!form.isScaled())
    return;
  if (field(23, 1) == 0 && form.scales != 4)
    refuse("has ue4m3 scales, which need blocks of 16");
  if (a.firstScale % form.scales != 0 || b.firstScale % form.scales != 0)
    refuse(fmt::format("selects scales from a byte that is not a multiple of {}", form.scales));
}

void TensorProduct::checkShape() const {
  bool takesSixteens = (b.isTransposed && b.bits() <= 8) ||
                       (form.kind == Kind::I8 && (n > 32 || form.groupSize == 2));
  unsigned step = (takesSixteens ? 16 : 8) * form.groupSize;
  if (rows != 128 && (rows != 64 || (form.isScaled() && form.groupSize == 1)))
    refuse(fmt::format("has M = {}", m));
  if (n == 0 || n > 256 || n % step != 0)
    refuse(fmt::format("has N = {}, which is not a multiple of {} up to 256", n, step));
  if (rows == 64 && form.isScaled())
    thread.fail("the emulator does not model block scales for a pair with M = 128");
}

TensorAddress TensorProduct::start(const ptx::Operand &operand) const {
  TensorAddress address = tensorAddress(thread.slots, operand);
  bool isUpperHalf = m == 64 && tensorAddress(thread.slots, form.d).lane == stripLanes;
  if (address.lane != (isUpperHalf ? stripLanes : 0))
    thread.fail(
        fmt::format("misaligned access: an operand of {} starts at lane {} of tensor memory",
                    thread.site().name, address.lane));
  return address;
}

/// Calls `put` with the index along the side, the index along K and the value of each element.
template <typename Put>
void TensorProduct::readShared(const Block &block, const Factor &factor, Slot descriptor,
                               unsigned side, Put put) const {
  bool transposed = factor.isTransposed;
  auto matrix =
      MatrixDescriptor::ofTcgen05(thread, block, thread.slots[descriptor],
                                  /*swizzlesPairs=*/transposed && form.kind == Kind::Tf32);
  // Sixteen narrow floats leave the end of their chunk unused.
  unsigned perChunk = form.depth() * chunkBytes / depthBytes, bytes = perChunk * factor.bits() / 8;
  unsigned lines = transposed ? form.depth() : side,
           chunks = (transposed ? side : form.depth()) / perChunk;
  std::array<char, chunkBytes + 1> data = {};
  for (unsigned line = 0; line < lines; ++line) {
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      uint32_t address = transposed ? matrix.acrossK(line, chunk) : matrix.alongK(line, chunk);
      std::memcpy(data.data(),
                  emulator::load({thread, emulator::Path::Engine, done},
                                 {Space::Shared, address, bytes, chunkBytes}),
                  bytes);
      for (unsigned i = 0, along = chunk * perChunk; i < perChunk; ++i, ++along)
        put(transposed ? along : line, transposed ? line : along, factor.read(data.data(), i));
    }
  }
}

Matrix TensorProduct::readLeft(Block &block, unsigned half) const {
  Matrix left(rows, form.depth());
  if (!isInTensorMemory()) {
    readShared(block, a, form.a.slot, rows,
               [&](unsigned row, unsigned k, double x) { left(row, k) = x; });
    return left;
  }
  TensorAccess access(thread, TensorAccess::Kind::Factor, done);
  bool isPadded = a.narrow && !form.packsFp4();
  std::array<char, depthBytes + 1> data = {};
  for (unsigned first = 0; first < rows; first += stripLanes) {
    TensorMemory::Strip strip = tensorMemoryOf(block).read(
        access, start(form.a).plus(laneOf(first, half), 0), depthBytes / 4);
    for (unsigned lane = 0; lane < stripLanes; ++lane) {
      std::memcpy(data.data(), strip.lane(lane), depthBytes);
      // A padded float has its sign in bit 5 of its byte.
      for (unsigned k = 0; k < form.depth(); ++k)
        left(first + lane, k) =
            isPadded ? a.narrow->value(static_cast<uint8_t>(data[k]) >> (6 - a.bits()))
                     : a.read(data.data(), k);
    }
  }
  return left;
}

/// Multiplies `element(line, k)` by its scale, for `count` lines whose scales start at `first`.
template <typename Element>
void TensorProduct::scale(Block &block, const Factor &factor, const ptx::Operand &place,
                          unsigned first, unsigned count, Element element) const {
  TensorAccess access(thread, TensorAccess::Kind::Factor, done);
  unsigned length = form.depth() / form.scales;
  std::array<TensorMemory::Strip, groupWarps> copies = {};
  for (unsigned line = 0, index = first; line < count; ++line, ++index) {
    unsigned lane = index % stripLanes;
    if (line == 0 || lane == 0)
      for (auto [quarter, copy] : llvm::enumerate(copies))
        copy = tensorMemoryOf(block).read(
            access,
            start(place).plus(quarter * warpSize + index % warpSize - lane, index / warpSize), 1);
    for (unsigned run = 0; run < form.scales; ++run) {
      auto byteIn = [&](TensorMemory::Strip copy) -> uint8_t {
        return *copy.lane(lane) >> 8 * (factor.firstScale + run);
      };
      if (!llvm::all_equal(llvm::map_range(copies, byteIn)))
        thread.fail("the block scales of " + thread.site().name +
                    " differ between the quarters of tensor memory");
      double value = blockScale(byteIn(copies.front()), /*isE4M3=*/field(23, 1) == 0);
      for (unsigned k = run * length; k < (run + 1) * length; ++k)
        element(line, k) *= value;
    }
  }
}

void TensorProduct::accumulate(Block &block, unsigned half, Matrix &left,
                               const Matrix &right) const {
  TensorMemory &memory = tensorMemoryOf(block);
  TensorAddress origin = start(form.d);
  SumType type = sumType();
  TensorAccess access(thread, TensorAccess::Kind::Sum, done,
                      origin.column << 22 | static_cast<uint32_t>(type) << 20 | m << 10 | n);
  ElementType other = type == SumType::F16 ? ElementType::real(FloatFormat::F16)
                                           : ElementType::integer(32, /*isSigned=*/true);
  bool accumulates = (thread.slots[form.accumulates] & 1) != 0, saturates = field(3, 1) != 0;
  std::vector<double> sums(size_t{stripLanes} * width);
  for (unsigned first = 0; first < rows; first += stripLanes) {
    TensorAddress address =
        origin.plus(laneOf(first, half), rows == tensorLanes ? half * width : 0);
    if (accumulates)
      memory.requireWritten(thread, address, width);
    TensorMemory::Strip strip = memory.write(access, address, width);
    auto forEachCell = [&, columns = width](auto visit) {
      double *sum = sums.data();
      for (unsigned lane = 0; lane < stripLanes; ++lane)
        for (uint32_t &cell : llvm::MutableArrayRef(strip.lane(lane), columns))
          visit(cell, *sum++);
    };
    if (!accumulates)
      llvm::fill(sums, 0);
    else if (type == SumType::F32)
      forEachCell([](uint32_t cell, double &sum) { sum = llvm::bit_cast<float>(cell); });
    else
      forEachCell([&](uint32_t cell, double &sum) { sum = other.read(&cell, 0); });
    numerics::addProduct(sums.data(), &left(first, 0), right.elements.data(),
                         {stripLanes, form.depth(), width});
    if (type == SumType::F32)
      forEachCell([](uint32_t &cell, double sum) {
        cell = llvm::bit_cast<uint32_t>(static_cast<float>(sum));
      });
    else
      forEachCell([&](uint32_t &cell, double sum) {
        other.write(&cell, 0, saturates ? std::clamp<double>(sum, INT32_MIN, INT32_MAX) : sum);
      });
  }
}

void TensorProduct::run() {
  auto blocks = blocksOfGroup(thread, form.groupSize);
  checkFields();
  checkShape();
  ++State::own(thread).tensorProducts;
  double sign = field(13, 1) == field(14, 1) ? 1 : -1;
  for (auto [half, holder] : llvm::enumerate(blocks)) {
    Matrix stored(form.depth(), width);
    readShared(*holder, b, form.b.slot, width,
               [&](unsigned column, unsigned k, double x) { stored(k, column) = sign * x; });
    for (Block *block : blocks) {
      Matrix left = readLeft(*block, half), right = stored;
      if (form.isScaled()) {
        scale(*block, a, form.aScales, 0, rows,
              [&](unsigned row, unsigned k) -> double & { return left(row, k); });
        scale(*block, b, form.bScales, half * width, width,
              [&](unsigned column, unsigned k) -> double & { return right(k, column); });
      }
      accumulate(*block, half, left, right);
    }
  }
}

/// Zero if the modifiers do not suit the kind.
static unsigned takeScaleCount(Statement &statement, const Form &form) {
  if (!statement.take("block_scale"))
    return 0;
  if (form.kind == Kind::Mxf4nvf4 && !statement.takeOneOf({"block16", "scale_vec::4X"}).empty())
    return 4;
  // Only the kind with two sizes of block must name one.
  bool namesSize =
      !statement.takeOneOf({"block32", form.packsFp4() ? "scale_vec::2X" : "scale_vec::1X"})
           .empty();
  return namesSize || form.kind != Kind::Mxf4nvf4 ? form.depth() / 32 : 0;
}

Action decodeTensorProduct(Statement &statement, unsigned groupSize) {
  static constexpr std::array<StringRef, 7> kinds = {
      "kind::f16",      "kind::tf32", "kind::i8",      "kind::f8f6f4",
      "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"};
  const auto *name = llvm::find(kinds, statement.takeOneOf(kinds));
  if (name == kinds.end())
    return {};
  Form form{.kind = static_cast<Kind>(name - kinds.begin()), .groupSize = groupSize};
  // The hardware may read A again whatever this says.
  statement.takePrefixed("collector::a::");
  std::string rest = form.isScaled() ? "rraar" : "rrr";
  if (!statement.hasOperands("ar" + rest) && !statement.hasOperands("aa" + rest))
    return {};
  if (form.isScaled()) {
    form.scales = takeScaleCount(statement, form);
    if (form.scales == 0)
      return {};
    form.aScales = statement.operands[4];
    form.bScales = statement.operands[5];
  }
  form.d = statement.operands[0];
  form.a = statement.operands[1];
  form.b = statement.operands[2];
  form.descriptor = statement.slot(3);
  form.accumulates = statement.operands.back().slot;
  return [form](uint64_t *) { TensorProduct(Thread::current(), form).run(); };
}

} // namespace tritonc::nvidia::emulation
