#ifndef TRITONC_TILEGPU_LOWERING_PACKING_H
#define TRITONC_TILEGPU_LOWERING_PACKING_H

// A tile is lowered to one LLVM value per element, but hardware moves 32-bit words. These functions
// go between the two. Packing what was just unpacked gives the original value back, so elements
// that stay together cost no instructions.

#include "llvm/IR/IRBuilder.h"

namespace tritonc::tilegpu {

using Registers = llvm::SmallVector<llvm::Value *>;

/// The bytes that an element takes in memory; an i1 takes one.
unsigned storageBytes(llvm::Type *element);

/// An LLVM vector of the elements, or the element itself if there is one.
llvm::Value *packVector(llvm::IRBuilderBase &builder, llvm::ArrayRef<llvm::Value *> elements);
Registers unpackVector(llvm::IRBuilderBase &builder, llvm::Value *vector);

/// The bytes of a power-of-two number of elements: as i32 words, or one i8 or i16 if too few.
Registers packWords(llvm::IRBuilderBase &builder, llvm::ArrayRef<llvm::Value *> elements);
Registers unpackWords(llvm::IRBuilderBase &builder, llvm::ArrayRef<llvm::Value *> words,
                      llvm::Type *element);

} // namespace tritonc::tilegpu

#endif
