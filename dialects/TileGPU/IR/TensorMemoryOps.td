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
    the transpose. If it is `paired`, it also runs in the next block of the cluster, which has rows
    of its own and the second half of the columns of `rhs`.
  }];
  let arguments = (ins Reads<AnyTypeOf<[TileGPU_MemDescType, TileGPU_TmemType]>>:$lhs, Reads<>:$rhs,
      WritesTmem:$sums, I1:$adds, UnitAttr:$lhsTransposed, UnitAttr:$rhsTransposed,
      UnitAttr:$sumsTransposed, UnitAttr:$isUnsigned, UnitAttr:$paired);
  let hasVerifier = 1;
}

def TileGPU_TmemScaledMmaOp : TileGPU_OrderedOp<"tmem_scaled_mma"> {
  let summary = "a `tmem_mma` whose factors have a scale for each 16 or 32 of their depth";
  let description = [{
    The factors are bytes, with a format each: 0 for e4m3, 1 for e5m2 and 5 for e2m1. If they are
    `packed`, each byte has two of the last; otherwise each 16 of those fill the first half of 16
    bytes. Both tiles of scales have the depth along their rows. They are ue8m0, unless they are fp8.
  }];
  let arguments = (ins Reads<AnyTypeOf<[TileGPU_MemDescType, TileGPU_TmemType]>>:$lhs, Reads<>:$rhs,
      WritesTmem:$sums, I1:$adds, ReadsTmem:$lhsScales, ReadsTmem:$rhsScales, I32Attr:$lhsFormat,
      I32Attr:$rhsFormat, UnitAttr:$packed, UnitAttr:$paired, UnitAttr:$lhsTransposed,
      UnitAttr:$rhsTransposed);
  let hasVerifier = 1;
}

def TileGPU_TmemCopyOp : TileGPU_OrderedOp<"tmem_copy"> {
  let summary = "the thread starts a copy to tensor memory, which runs in order with its products";
  let description = [{
    Each lane's line must lie in `source` as a row of a product's left operand does. Where the
    kernel's products are `paired`, the first block of each pair copies for both.
  }];
  let arguments = (ins Reads<>:$source, WritesTmem:$target);
  let hasVerifier = 1;
}

def TileGPU_TmemCommitOp : TileGPU_OrderedOp<"tmem_commit"> {
  let summary = "arrives at an mbarrier once the products that the thread has started have ended";
  let description = [{
    For each mask of `peers`, it also arrives in the blocks whose ranks differ only in those bits.
    Where the kernel's products are `paired`, the first block of each pair arrives for both.
  }];
  let arguments = (ins TileGPU_MemDescType:$barrier, DefaultValuedAttr<DenseI32ArrayAttr, "{}">:$peers);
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
