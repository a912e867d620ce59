// Loads that are not copied. A tile is a value, so copying it is the plain way to load it; but that
// pass waits for memory and computes nothing. A borrowed line is read from its array by each loop
// that needs it, for as long as no store touches that part of the array.

#include "CPU/ProgramEmitter.h"

using namespace mlir;

namespace tritonc::cpu {

void ProgramEmitter::borrow(Value value, const Loan &loan) { loans[value] = loan; }

Loan &ProgramEmitter::loanOf(Value value) { return loans.find(value)->second; }

llvm::Value *ProgramEmitter::readLoan(Value value, const Position &position) {
  Loan &loan = loanOf(value);
  if (!loan.firstReader)
    loan.firstReader = current;
  unsigned axis = vectorAxis(value.getType());
  llvm::Value *index = position.coordinates[axis];
  llvm::Value *isInArray = builder.CreateICmpULT(index, valueOf(loan.edge));
  if (loan.padding != builder.getInt64(sideOf(value.getType(), axis)))
    index = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, index, loan.padding);
  return read({builder.CreateSelect(isInArray, loan.array.base, loan.rest.base), value.getType()},
              position.movedTo(axis, index));
}

void ProgramEmitter::detach(Value value) {
  const Loan &loan = loanOf(value);
  unsigned axis = vectorAxis(value.getType());
  unsigned lanes = std::min<int64_t>(sideOf(value.getType(), axis), inputs.instructions.lanes);
  forEachLine(value.getType(), axis, [&](const Position &line) {
    emitLoop(builder.getInt64(0), valueOf(loan.edge), lanes, [&](llvm::Value *index) {
      Position at = line.movedTo(axis, index).withLanes(lanes);
      write(loan.rest, at, read(loan.array, at));
    });
  });
  builder.CreateStore(builder.getInt64(0), loan.edge);
}

/// The processor's own prefetcher stops at the end of each page.
constexpr int64_t pageBytes = 4096;

void ProgramEmitter::prefetchLoan(Value value, const Position &position,
                                  std::optional<CacheLevel> forStream) {
  const Loan &loan = loanOf(value);
  llvm::Type *element = elements.memoryType(value.getType());
  llvm::Value *index = position.coordinates[position.axis];
  if (loan.firstReader && loan.firstReader != current) {
    // A line that is read again is in the cache by now, so the processor sees no stream to
    // follow. What lies behind it is most often what the next program or the next trip loads.
    index = builder.CreateAdd(valueOf(loan.edge), index);
    int64_t bytes = tile::elementCount(value.getType()) * elementBytes(value.getType());
    prefetch(builder.CreateGEP(element, loan.array.base, index),
             std::max<int64_t>(prefetchDistance - bytes, 0));
  } else if (forStream) {
    prefetch(builder.CreateGEP(element, loan.array.base, index), pageBytes, *forStream);
  }
}

bool ProgramEmitter::endsLoan(Value value, Type type) const {
  return inputs.plan.lastUse(value) == current &&
         tile::shapeOf(value.getType()) == tile::shapeOf(type);
}

void ProgramEmitter::prefetchLoans(Type type, const Position &position, bool isStreaming) {
  // The first level of the cache is left out because streaming stores need its few buffers.
  for (Value value : loans.keys())
    if (endsLoan(value, type))
      prefetchLoan(value, position, isStreaming ? std::optional(CacheLevel::Second) : std::nullopt);
}

void ProgramEmitter::prefetchForReduction(Type type, const Position &position, int64_t offset) {
  for (Value value : loans.keys())
    if (endsLoan(value, type) && offset * elementBytes(value.getType()) % cacheLineBytes == 0)
      prefetchLoan(value, position, CacheLevel::First);
}

void ProgramEmitter::prefetch(llvm::Value *address, int64_t bytes, CacheLevel nearest) {
  address = builder.CreateConstGEP1_64(builder.getInt8Ty(), address, bytes);
  llvm::Value *locality = builder.getInt32(nearest == CacheLevel::First ? 3 : 2);
  // For reading, into the data cache.
  builder.CreateIntrinsic(llvm::Intrinsic::prefetch, address->getType(),
                          {address, builder.getInt32(0), locality, builder.getInt32(1)});
}

} // namespace tritonc::cpu
