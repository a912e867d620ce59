// A program that a cluster of blocks runs together. `blocks` gives the flat index bit of a whole tile
// that each bit of a block's rank sets, or 0 where blocks hold copies.

class TileGPU_ClusterCastOp<string mnemonic> : TileGPU_Op<"cluster_" # mnemonic, [Pure]> {
  let arguments = (ins AnyRankedTensor:$source, DenseI32ArrayAttr:$blocks);
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
}

def TileGPU_ClusterPartOp : TileGPU_ClusterCastOp<"part"> {
  let summary = "this block's part of a whole tile, as a tile of its own; no element moves";
}

def TileGPU_ClusterWholeOp : TileGPU_ClusterCastOp<"whole"> {
  let summary = "the whole tile of which each block gives its part; no element moves";
}

def TileGPU_ClusterLoadOp : TileGPU_Op<"cluster_load"> {
  let summary = "reads a whole tile, of which each block has its part in shared memory";
  let description = [{
    Of the blocks that have an element, the nearest is read, or with `fromFirst` the first. Nothing
    orders this with the other blocks' accesses.
  }];
  let arguments = (ins Reads<>:$source, DenseI32ArrayAttr:$blocks, UnitAttr:$fromFirst);
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
}

def TileGPU_PeerViewOp : TileGPU_Op<"peer_view", [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "the same mbarrier in the block of the cluster that has `rank`, to arrive at";
  let arguments = (ins TileGPU_MemDescType:$source, I32:$rank);
  let results = (outs TileGPU_MemDescType:$result);
  let hasVerifier = 1;
}

def TileGPU_ClusterBarrierOp : TileGPU_OrderedOp<"cluster_barrier"> {
  let summary = "waits for the partition's warps in all blocks of the cluster, and orders their accesses";
  let description = [{
    The hardware's barrier counts whole blocks, so within a `warp_specialize` this needs an mbarrier
    of the partition's own, whose count is the number of blocks.
  }];
  let arguments = (ins Optional<TileGPU_MemDescType>:$barrier);
}

def TileGPU_CancelProgramOp : TileGPU_OrderedOp<"cancel_program"> {
  let summary = "the thread asks to take over a program that has not started";
  let description = [{
    The answer's 16 bytes go to every block of the cluster, and are counted off at its mbarrier.
  }];
  let arguments = (ins Writes<>:$answer, TileGPU_MemDescType:$barrier);
  let hasVerifier = 1;
}

def TileGPU_CanceledProgramOp : TileGPU_Op<"canceled_program"> {
  let summary = "the position along `axis` of the program that an answer names, or -1 if it names none";
  let arguments = (ins Reads<>:$answer, ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
}
