// Tensor memory, and the products that sum in it. A multiprocessor has 128 lanes of it, by columns
// of 32 bits. An address has the lane in its high half and the column in its low one.

def TileGPU_TmemAllocOp : TileGPU_Op<"tmem_alloc"> {
  let summary = "reserves the columns of `slots` tiles in a row, and gives the first";
  let description = [{
    They live until the last use of any view, and `tilegpu-place-barriers` orders the accesses of a
    partition. `tilegpu-allocate-tensor-memory` sets `base` and `offset`.
  }];
  let arguments = (ins Optional<I32>:$base, DefaultValuedAttr<I32Attr, "1">:$slots,
                       OptionalAttr<I32Attr>:$offset);
  let results = (outs Res<TileGPU_TmemType, "", [MemAlloc<TensorMemory>]>:$result);
  let builders = [OpBuilder<(ins "TmemType":$type), [{
    build($_builder, $_state, type, nullptr, 1, nullptr);
  }]>];
  let extraClassDeclaration = [{
    unsigned getWidth() { return getSlots() * getType().getWidth(); }
  }];
}

def TileGPU_TmemViewOp : TileGPU_Op<"tmem_view", [Pure]> {
  let summary = "the tensor memory whose address is `offset` more than that of `source`, as any type";
  let arguments = (ins TileGPU_TmemType:$source, I32:$offset);
  let results = (outs TileGPU_TmemType:$result);
}

def TileGPU_TmemLoadOp : TileGPU_Op<"tmem_load"> {
  let summary = "reads tensor memory, and waits for that";
  let description = [{ A warp reaches only a quarter of the lanes, so few layouts will do. }];
  let arguments = (ins ReadsTmem:$source);
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
}

def TileGPU_TmemStoreOp : TileGPU_Op<"tmem_store"> {
  let summary = "writes tensor memory, and waits for that";
  let arguments = (ins AnyRankedTensor:$value, WritesTmem:$target);
  let hasVerifier = 1;
}

def TileGPU_TmemMmaOp : TileGPU_OrderedOp<"tmem_mma"> {
  let summary = "the thread starts a product, which it adds to `sums` if `adds`, and else writes there";
  let description = [{
    All its memory must stay intact until a `tmem_commit` after it has arrived, except that further
    products of the same types may add to `sums`. An operand or `sums` with `Transposed` set holds
    the transpose.
  }];
  let arguments = (ins Reads<AnyTypeOf<[TileGPU_MemDescType, TileGPU_TmemType]>>:$lhs, Reads<>:$rhs,
      WritesTmem:$sums, I1:$adds, UnitAttr:$lhsTransposed, UnitAttr:$rhsTransposed,
      UnitAttr:$sumsTransposed, UnitAttr:$isUnsigned);
  let hasVerifier = 1;
}

def TileGPU_TmemCommitOp : TileGPU_OrderedOp<"tmem_commit"> {
  let summary = "arrives at an mbarrier once the products that the thread has started have ended";
  let arguments = (ins TileGPU_MemDescType:$barrier);
  let hasVerifier = 1;
}

def TileGPU_TmemReserveOp : TileGPU_OrderedOp<"tmem_reserve"> {
  let summary = "the block waits until `columns` are free, and learns their address through `mailbox`";
  let arguments = (ins TileGPU_MemDescType:$mailbox, I32Attr:$columns);
  let results = (outs I32:$result);
  let hasVerifier = 1;
}

def TileGPU_TmemFreeOp : TileGPU_OrderedOp<"tmem_free"> {
  let summary = "the first partition meets, and gives back what a `tmem_reserve` took";
  let arguments = (ins I32:$base);
  let hasVerifier = 1;
}
