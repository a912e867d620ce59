#ifndef TRITONC_CPU_TILEPREFETCHER_H
#define TRITONC_CPU_TILEPREFETCHER_H

#include "CPU/ProgramEmitter.h"

namespace tritonc::cpu {

/// Prefetches for a load of several lines. Each is too short for the processor to see a stream.
class TilePrefetcher {
public:
  /// The lines run along `axis`.
  TilePrefetcher(ProgramEmitter &emitter, tile::LoadOp op, unsigned axis);

  /// Lines whose addresses come from a table, as in a paged cache, are all asked for at once. The
  /// copy alone would wait for a few at a time.
  void beforeTile();
  /// In a loop, what lies behind any other line is most often what the next trip or the next
  /// program loads.
  void beforeLine(llvm::Value *start);

private:
  void askFor(llvm::Value *start, int64_t offset, CacheLevel nearest);

  ProgramEmitter &emitter;
  tile::LoadOp op;
  unsigned axis;
  int64_t lineBytes;
  bool isLookedUp;
};

} // namespace tritonc::cpu

#endif
