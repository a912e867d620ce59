#include "TileGPU/Lowering/Packing.h"

#include "llvm/Analysis/VectorUtils.h"

using namespace llvm;

namespace tritonc::tilegpu {

unsigned storageBytes(Type *element) {
  return element->isPointerTy() ? 8 : divideCeil(element->getScalarSizeInBits(), 8);
}

/// The vector that `elements` are all of, in order, if there is one.
static Value *originOf(ArrayRef<Value *> elements) {
  Value *vector = nullptr;
  for (auto [position, element] : enumerate(elements)) {
    auto *extract = dyn_cast<ExtractElementInst>(element);
    auto *index = extract ? dyn_cast<ConstantInt>(extract->getIndexOperand()) : nullptr;
    if (!index || !index->equalsInt(position) || (vector && vector != extract->getVectorOperand()))
      return nullptr;
    vector = extract->getVectorOperand();
  }
  bool isWhole = cast<FixedVectorType>(vector->getType())->getNumElements() == elements.size();
  return isWhole ? vector : nullptr;
}

Value *packVector(IRBuilderBase &builder, ArrayRef<Value *> elements) {
  if (elements.size() == 1)
    return elements[0];
  if (Value *origin = originOf(elements))
    return origin;
  Value *vector = PoisonValue::get(FixedVectorType::get(elements[0]->getType(), elements.size()));
  for (auto [position, element] : enumerate(elements))
    vector = builder.CreateInsertElement(vector, element, position);
  return vector;
}

Registers unpackVector(IRBuilderBase &builder, Value *vector) {
  auto *type = dyn_cast<FixedVectorType>(vector->getType());
  if (!type)
    return {vector};
  Registers elements;
  for (unsigned position = 0; position < type->getNumElements(); ++position) {
    Value *known = isa<InsertElementInst>(vector) ? findScalarElement(vector, position) : nullptr;
    elements.push_back(known ? known : builder.CreateExtractElement(vector, position));
  }
  return elements;
}

static Value *reinterpret(IRBuilderBase &builder, Value *value, Type *type) {
  if (auto *earlier = dyn_cast<BitCastInst>(value))
    value = earlier->getOperand(0);
  return builder.CreateBitCast(value, type);
}

static Type *vectorOrScalar(Type *element, unsigned count) {
  return count == 1 ? element : FixedVectorType::get(element, count);
}

/// What an element is in memory: a number of whole bytes.
static Type *storageType(Type *element) {
  if (element->isFloatingPointTy())
    return element;
  return Type::getIntNTy(element->getContext(), 8 * storageBytes(element));
}

static Value *toStorage(IRBuilderBase &builder, Value *element) {
  Type *stored = storageType(element->getType());
  return element->getType()->isPointerTy() ? builder.CreatePtrToInt(element, stored)
                                           : builder.CreateZExt(element, stored);
}

static Value *fromStorage(IRBuilderBase &builder, Value *stored, Type *element) {
  if (element->isPointerTy())
    return builder.CreateIntToPtr(stored, element);
  return element->isIntegerTy(1) ? builder.CreateIsNotNull(stored) : stored;
}

Registers packWords(IRBuilderBase &builder, ArrayRef<Value *> elements) {
  unsigned bytes = storageBytes(elements[0]->getType());
  unsigned groupSize = std::clamp<unsigned>(4 / bytes, 1, elements.size());
  unsigned groupBytes = groupSize * bytes;
  Type *type =
      vectorOrScalar(builder.getIntNTy(8 * std::min(groupBytes, 4U)), divideCeil(groupBytes, 4));
  Registers words;
  for (; !elements.empty(); elements = elements.drop_front(groupSize)) {
    Registers group;
    for (Value *element : elements.take_front(groupSize))
      group.push_back(toStorage(builder, element));
    words.append(unpackVector(builder, reinterpret(builder, packVector(builder, group), type)));
  }
  return words;
}

Registers unpackWords(IRBuilderBase &builder, ArrayRef<Value *> words, Type *element) {
  unsigned bytes = storageBytes(element);
  unsigned groupSize = divideCeil(bytes, 4);
  Type *type =
      vectorOrScalar(storageType(element), groupSize * storageBytes(words[0]->getType()) / bytes);
  Registers elements;
  for (; !words.empty(); words = words.drop_front(groupSize)) {
    Value *group = reinterpret(builder, packVector(builder, words.take_front(groupSize)), type);
    for (Value *stored : unpackVector(builder, group))
      elements.push_back(fromStorage(builder, stored, element));
  }
  return elements;
}

} // namespace tritonc::tilegpu
