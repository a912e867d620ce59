// The launch, the grid and the warps of a block.

def TileGPU_RequireOp : TileGPU_OrderedOp<"require"> {
  let summary = "adds to the guard: only launches for which it holds may take this kernel";
  let description = [{
    `choice` names what caused it, and the next variant is built without that.
  }];
  let arguments = (ins StrAttr:$choice, TileGPU_HostExprAttr:$guard);
  let assemblyFormat = "$choice $guard attr-dict";
  let hasVerifier = 1;
}

def TileGPU_WarpSpecializeOp : TileGPU_OrderedOp<"warp_specialize", [NoTerminator, SingleBlock]> {
  let summary = "runs each region on warps of its own";
  let description = [{
    The partitions take the block's warps in order, `warps` each. They start after a barrier of the
    whole block or cluster, and meet only through rings or mbarriers. `registers` gives each
    partition's threads that many; it is empty unless this is the kernel's last op.
  }];
  let arguments = (ins DenseI32ArrayAttr:$warps, DefaultValuedAttr<DenseI32ArrayAttr, "{}">:$registers);
  let regions = (region VariadicRegion<SizedRegion<1>>:$partitions);
  let assemblyFormat = "attr-dict-with-keyword $partitions";
  let extraClassDeclaration = [{
    /// The automatic path makes two partitions.
    ::mlir::Region &getConsumer() { return getPartitions().front(); }
    ::mlir::Region &getProducer() { return getPartitions().back(); }
    unsigned getProducerWarps() { return getWarps().back(); }
  }];
  let hasVerifier = 1;
}

def TileGPU_StartWorkersOp : TileGPU_OrderedOp<"start_workers", [NoTerminator, SingleBlock]> {
  let summary = "runs each region on further warps, while the kernel's own go on to an `await_workers`";
  let description = [{
    Each region has `warps` warps and, unless that is empty, `registers` for each thread. It may use
    the scalars and the shared memory around it. `tilegpu-form-partitions` rewrites it.
  }];
  let arguments = (ins DenseI32ArrayAttr:$warps, DenseI32ArrayAttr:$registers);
  let regions = (region VariadicRegion<SizedRegion<1>>:$workers);
  let assemblyFormat = "attr-dict-with-keyword $workers";
  let hasVerifier = 1;
}

def TileGPU_AwaitWorkersOp : TileGPU_MarkerOp<"await_workers"> {
  let summary = "waits for the regions of the `start_workers` before it";
}

def TileGPU_ElectOp : TileGPU_OrderedOp<"elect", [NoTerminator, SingleBlock]> {
  let summary = "runs its region on one thread of the partition, always the same one";
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def TileGPU_NextProgramOp : TileGPU_MarkerOp<"next_program"> {
  let summary = "opens the body of a loop whose iterations are programs, whose accesses need no order";
  let hasVerifier = 1;
}

def TileGPU_BlockIdOp : TileGPU_Op<"block_id", [Pure]> {
  let summary = "this block's position in a physical grid of one axis";
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def TileGPU_BlockCountOp : TileGPU_Op<"block_count", [Pure]> {
  let summary = "the size of a physical grid of one axis";
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}
