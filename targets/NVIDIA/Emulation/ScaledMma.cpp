// `mma.sync` with block scales. The fragments are those of a product of bytes; with fp4, a byte
// holds two numbers, the low half first. Each row of A and each column of B has 1, 2 or 4 scales,
// for equal runs of the depth. They are consecutive bytes of one lane's register, and two selectors
// say from which byte on, and in which lanes of group `g`:
//
//   A  lane 4g + 2 * thread has row g, and the next lane row g + 8
//   B  lane 4g + thread has column g

#include "Fragments.h"
#include "Microscaling.h"

using llvm::StringRef;
using tritonc::emulator::ElementType;
using tritonc::emulator::Matrix;
using tritonc::numerics::FloatFormat;

namespace tritonc::nvidia::emulation {
namespace {

constexpr unsigned kRows = 16, kColumns = 8, kBytes = 32;

/// What the modifiers say.
struct Form {
  bool isFp4 = false;
  unsigned scales = 1;
  /// Else they are powers of two.
  bool scalesAreE4M3 = false;

  unsigned depth() const { return isFp4 ? 2 * kBytes : kBytes; }
};

struct ScaledFactor {
  /// As `[rows, depth]` for A, and `[depth, columns]` for B.
  Matrix read(Thread::Group warp, const Form &form) const;
  double scaleOf(Thread::Group warp, const Form &form, unsigned line, unsigned run) const;

  Fragment fragment;
  Slot scale, byteSelector, threadSelector;
};

} // namespace

double ScaledFactor::scaleOf(Thread::Group warp, const Form &form, unsigned line,
                             unsigned run) const {
  unsigned byte = word(warp[0].slots, byteSelector), thread = word(warp[0].slots, threadSelector);
  unsigned inGroup = fragment.role == Fragment::Role::A ? 2 * thread + line / 8 : thread;
  if (inGroup >= 4 || byte >= 4 || byte % form.scales)
    Thread::current().fail("a selector of the block scales is out of range");
  uint8_t bits = word(warp[4 * (line % 8) + inGroup].slots, scale) >> 8 * (byte + run);
  return blockScale(bits, form.scalesAreE4M3);
}

Matrix ScaledFactor::read(Thread::Group warp, const Form &form) const {
  bool isLeft = fragment.role == Fragment::Role::A;
  auto make = [&](unsigned depth) {
    return isLeft ? Matrix(kRows, depth) : Matrix(depth, kColumns);
  };
  auto at = [&](Matrix &matrix, unsigned line, unsigned k) -> double & {
    return isLeft ? matrix(line, k) : matrix(k, line);
  };
  Matrix stored = make(kBytes), scaled = make(form.depth());
  fragment.gather(warp, stored);
  unsigned length = form.depth() / form.scales;
  for (unsigned line = 0; line < (isLeft ? kRows : kColumns); ++line) {
    for (unsigned run = 0; run < form.scales; ++run) {
      double factor = scaleOf(warp, form, line, run);
      for (unsigned k = run * length; k < (run + 1) * length; ++k)
        at(scaled, line, k) =
            factor *
            (form.isFp4 ? e2m1.value(static_cast<unsigned>(at(stored, line, k / 2)) >> 4 * (k % 2))
                        : at(stored, line, k));
    }
  }
  return scaled;
}

static std::optional<Form> takeForm(Statement &statement) {
  StringRef kind = statement.takeOneOf({"kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
  Form form{.isFp4 = kind != "kind::mxf8f6f4", .scalesAreE4M3 = statement.take("ue4m3")};
  form.scales = form.scalesAreE4M3 ? 4 : form.depth() / 32;
  // Only the kind with two sizes of block must name one.
  bool namesScales = statement.take("scale_vec::" + std::to_string(form.scales) + "X");
  bool isValid = kind == "kind::mxf4nvf4" ? namesScales : !kind.empty() && !form.scalesAreE4M3;
  if (!isValid || !(form.scalesAreE4M3 || statement.take("ue8m0")) ||
      !statement.take("m16n8k" + std::to_string(form.depth())))
    return std::nullopt;
  return form;
}

static std::optional<ScaledFactor> takeFactor(Statement &statement, const Form &form,
                                              Fragment::Role role) {
  bool isLeft = role == Fragment::Role::A;
  std::optional<ElementType> type;
  if (!form.isFp4)
    type = takeElementType(statement);
  else if (statement.take("e2m1"))
    type = ElementType::integer(8, /*isSigned=*/false);
  const auto &selectors = statement.operands[isLeft ? 5 : 7].elements;
  if (!type || type->bits() != 8 || selectors.size() != 2)
    return std::nullopt;
  Fragment fragment{role, *type, statement.operands[isLeft ? 1 : 2].elements};
  if (!fragment.holds((isLeft ? kRows : kColumns) * kBytes, warpSize))
    return std::nullopt;
  return ScaledFactor{fragment, statement.slot(isLeft ? 4 : 6), selectors[0], selectors[1]};
}

Action decodeScaledMma(Statement &statement) {
  using enum Fragment::Role;
  std::optional<Form> form = takeForm(statement);
  if (!form || !statement.hasOperands("vvvvrvrv") || !statement.take("f32") ||
      !statement.take("f32"))
    return {};
  std::optional<ScaledFactor> a = takeFactor(statement, *form, A);
  std::optional<ScaledFactor> b = takeFactor(statement, *form, B);
  ElementType single = ElementType::real(FloatFormat::F32);
  Fragment result{C, single, statement.operands[0].elements};
  Fragment start{C, single, statement.operands[3].elements};
  if (!a || !b || !result.holds(kRows * kColumns, warpSize) ||
      !start.holds(kRows * kColumns, warpSize))
    return {};
  return [=](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group warp) {
      Matrix sum(kRows, kColumns);
      start.gather(warp, sum);
      sum.addProduct(a->read(warp, *form), b->read(warp, *form));
      result.scatter(warp, sum);
    });
  };
}

} // namespace tritonc::nvidia::emulation
