// ocml has the Bessel functions of orders 0 and 1. Both kinds follow one recurrence:
//
//   f(k + 1) = 2 k / x * f(k) - f(k - 1)
//
// Upward it is stable for Y, but for J only while k is below |x|. From there on the ratios
// J(k) / J(k - 1) are found downward, from an order so high that the starting value does not
// matter.

#include "AMD/Bessel.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace tritonc::amd {

using Pair = std::array<Value *, 2>;

/// Applies `step` to `state` for each k from 0 up to `count`. Both are f64.
static Pair repeat(IRBuilderBase &builder, Value *count, Pair state,
                   function_ref<Pair(Value *k, Pair)> step) {
  BasicBlock *before = builder.GetInsertBlock();
  auto addBlock = [&] { return BasicBlock::Create(builder.getContext(), "", before->getParent()); };
  BasicBlock *head = addBlock(), *body = addBlock(), *after = addBlock();
  builder.CreateBr(head);
  builder.SetInsertPoint(head);
  auto carry = [&](Value *first) {
    PHINode *carried = builder.CreatePHI(first->getType(), 2);
    carried->addIncoming(first, before);
    return carried;
  };
  PHINode *k = carry(ConstantFP::get(count->getType(), 0));
  PHINode *first = carry(state[0]), *second = carry(state[1]);
  builder.CreateCondBr(builder.CreateFCmpOLT(k, count), body, after);
  builder.SetInsertPoint(body);
  Pair next = step(k, {first, second});
  first->addIncoming(next[0], body);
  second->addIncoming(next[1], body);
  k->addIncoming(builder.CreateFAdd(k, ConstantFP::get(count->getType(), 1)), body);
  builder.CreateBr(head);
  builder.SetInsertPoint(after);
  return {first, second};
}

/// J(order) / J(known), for `known` within 1 of |x|.
static Value *ratioOfOrders(IRBuilderBase &builder, Value *order, Value *known, Value *x) {
  auto number = [&](double value) { return ConstantFP::get(x->getType(), value); };
  Value *root = builder.CreateUnaryIntrinsic(Intrinsic::sqrt, order);
  Value *margin =
      builder.CreateUnaryIntrinsic(Intrinsic::ceil, builder.CreateFMA(root, number(4), number(16)));
  Value *top = builder.CreateFAdd(order, margin);
  Value *count = builder.CreateSelect(builder.CreateFCmpOLT(known, order),
                                      builder.CreateFSub(top, known), number(0));
  return repeat(builder, count, {number(0), number(1)}, [&](Value *down, Pair state) -> Pair {
    auto [above, product] = state;
    Value *k = builder.CreateFSub(top, down);
    Value *ratio = builder.CreateFDiv(
        x, builder.CreateFMA(builder.CreateFNeg(x), above, builder.CreateFAdd(k, k)));
    return {ratio, builder.CreateSelect(builder.CreateFCmpOLE(k, order),
                                        builder.CreateFMul(product, ratio), product)};
  })[1];
}

static void defineBessel(Function &function, Bessel kind, ArrayRef<Function *> lowOrders) {
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
  Value *order = function.getArg(0), *x = function.getArg(1), *known = order;
  auto number = [&](double value) { return ConstantFP::get(x->getType(), value); };
  if (kind == Bessel::J)
    known = builder.CreateMinNum(
        order, builder.CreateUnaryIntrinsic(Intrinsic::floor,
                                            builder.CreateUnaryIntrinsic(Intrinsic::fabs, x)));
  Pair start = {builder.CreateCall(lowOrders[0], x), builder.CreateCall(lowOrders[1], x)};
  Value *result = repeat(builder, known, start, [&](Value *k, Pair state) -> Pair {
    auto [lower, upper] = state;
    Value *factor = builder.CreateFDiv(builder.CreateFMA(k, number(2), number(2)), x);
    Value *next = builder.CreateFMA(factor, upper, builder.CreateFNeg(lower));
    // Once Y has overflowed, it stays infinite.
    return {upper, builder.CreateSelect(builder.createIsFPClass(upper, fcInf), upper, next)};
  })[0];
  if (kind == Bessel::J)
    result = builder.CreateFMul(result, ratioOfOrders(builder, order, known, x));
  builder.CreateRet(builder.CreateSelect(builder.CreateFCmpOLT(order, number(0)),
                                         ConstantFP::getNaN(x->getType()), result));
}

Value *emitBessel(IRBuilderBase &builder, BitcodeLibrary &ocml, Bessel kind, Value *order,
                  Value *x) {
  StringRef letter = kind == Bessel::J ? "j" : "y";
  std::array lowOrders = {ocml.declare("__ocml_" + letter + "0_f64"),
                          ocml.declare("__ocml_" + letter + "1_f64")};
  if (is_contained(lowOrders, nullptr))
    return nullptr;
  Type *f64 = builder.getDoubleTy();
  auto *function =
      cast<Function>(builder.GetInsertBlock()
                         ->getModule()
                         ->getOrInsertFunction(("tritonc." + letter + "n").str(), f64, f64, f64)
                         .getCallee());
  if (function->empty()) {
    function->setLinkage(GlobalValue::InternalLinkage);
    function->addFnAttr(Attribute::AlwaysInline);
    defineBessel(*function, kind, lowOrders);
  }
  Value *result =
      builder.CreateCall(function, {builder.CreateSIToFP(order, f64), builder.CreateFPExt(x, f64)});
  return builder.CreateFPTrunc(result, x->getType());
}

} // namespace tritonc::amd
