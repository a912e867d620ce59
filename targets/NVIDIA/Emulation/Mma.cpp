// Register fragments, and `mma.sync`, which has all its operands in them.

#include "Fragments.h"

using llvm::StringRef;
using tritonc::emulator::ElementType;
using tritonc::emulator::Matrix;
using tritonc::numerics::FloatFormat;

namespace tritonc::nvidia::emulation {

std::optional<ProductShape> takeProductShape(Statement &statement) {
  for (StringRef modifier : statement.modifiers) {
    ProductShape shape;
    StringRef rest = modifier;
    if (rest.consume_front("m") && !rest.consumeInteger(10, shape.m) && rest.consume_front("n") &&
        !rest.consumeInteger(10, shape.n) && rest.consume_front("k") &&
        !rest.getAsInteger(10, shape.k)) {
      statement.take(modifier.str());
      return shape;
    }
  }
  return std::nullopt;
}

std::optional<ElementType> takeElementType(Statement &statement) {
  StringRef name =
      statement.takeOneOf({"f64", "f32", "tf32", "f16", "bf16", "e4m3", "e5m2", "s32", "s8", "u8"});
  if (name.empty())
    return std::nullopt;
  if (name == "tf32")
    return ElementType::tf32();
  if (name[0] == 's' || name[0] == 'u')
    return ElementType::integer(name == "s32" ? 32 : 8, name[0] == 's');
  return ElementType::real(llvm::StringSwitch<FloatFormat>(name)
                               .Case("f64", FloatFormat::F64)
                               .Case("f32", FloatFormat::F32)
                               .Case("f16", FloatFormat::F16)
                               .Case("bf16", FloatFormat::BF16)
                               .Case("e4m3", FloatFormat::E4M3FN)
                               .Default(FloatFormat::E5M2));
}

static unsigned perRegister(ElementType type) { return std::max(32 / type.bits(), 1U); }

bool Fragment::holds(unsigned elements, unsigned threads) const {
  return registers.size() * perRegister(type) * threads == elements;
}

/// Calls `visit` with each element of the matrix, its register, and its place in that register.
template <typename Visit>
static void forEachElement(const Fragment &fragment, Thread::Group threads, Matrix &matrix,
                           Visit visit) {
  unsigned e = perRegister(fragment.type);
  for (unsigned thread = 0; thread < threads.size(); ++thread) {
    unsigned g = thread % warpSize / 4, t = thread % 4, row = thread / warpSize * 16 + g;
    for (unsigned r = 0; r < fragment.registers.size(); ++r) {
      uint64_t *holder = &threads[thread].slots[fragment.registers[r]];
      for (unsigned part = 0, i = r * e; part < e; ++part, ++i) {
        if (fragment.role == Fragment::Role::A)
          visit(matrix(row + 8 * (r % 2), 4 * e * (r / 2) + e * t + part), holder, part);
        else if (fragment.role == Fragment::Role::B)
          visit(matrix(4 * e * r + e * t + part, g), holder, part);
        else
          visit(matrix(row + 8 * (i / 2 % 2), 8 * (i / 4) + 2 * t + i % 2), holder, part);
      }
    }
  }
}

void Fragment::gather(Thread::Group threads, Matrix &matrix) const {
  forEachElement(*this, threads, matrix, [&](double &element, uint64_t *holder, unsigned part) {
    element = type.read(holder, part);
  });
}

void Fragment::scatter(Thread::Group threads, Matrix &matrix) const {
  forEachElement(*this, threads, matrix, [&](double &element, uint64_t *holder, unsigned part) {
    type.write(holder, part, element);
  });
}

Action decodeMma(Statement &statement) {
  if (statement.opcode != "mma" || !statement.takeAll({"sync", "aligned", "row", "col"}))
    return {};
  if (statement.take("block_scale"))
    return decodeScaledMma(statement);
  if (!statement.hasOperands("vvvv"))
    return {};
  std::optional<ProductShape> shape = takeProductShape(statement);
  if (!shape || shape->n != 8 || (shape->m != 8 && shape->m != 16))
    return {};
  auto [m, n, k] = *shape;
  using enum Fragment::Role;
  std::vector<Fragment> operands;
  for (auto [role, elements] : {std::pair{C, m * n}, {A, m * k}, {B, k * n}, {C, m * n}}) {
    std::optional<ElementType> type = takeElementType(statement);
    if (!type)
      return {};
    operands.push_back({role, *type, statement.operands[operands.size()].elements});
    if (!operands.back().holds(elements, warpSize))
      return {};
  }
  if (m == 8 && operands[1].registers.size() != 1)
    return {};
  return [=, saturates = statement.take("satfinite")](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group warp) {
      Matrix a(m, k), b(k, n), sum(m, n);
      operands[1].gather(warp, a);
      operands[2].gather(warp, b);
      operands[3].gather(warp, sum);
      sum.addProduct(a, b);
      if (saturates)
        for (double &element : sum.elements)
          element = std::clamp<double>(element, INT32_MIN, INT32_MAX);
      operands[0].scatter(warp, sum);
    });
  };
}

} // namespace tritonc::nvidia::emulation
