// Loads that run ahead, until `tilegpu-lower-rings` makes explicit copies of them.

def TileGPU_FetchOp : TileGPU_Op<"fetch", [MemoryEffects<[MemRead]>]> {
  let summary = "a zero-filling load into shared memory, which a later pass puts in a ring";
  let description = [{ `onProducer` says that warps of their own will start it. }];
  let arguments = (ins AnyRankedTensor:$pointer, Optional<AnyRankedTensor>:$mask,
                       TileGPU_AccessAttr:$access, UnitAttr:$onProducer);
  let results = (outs TileGPU_MemDescType:$result);
  let hasVerifier = 1;
}

def TileGPU_FetchTmaOp
    : TileGPU_Op<"fetch_tma", [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "a `fetch` on the producer, with the operands of a `tma_load`";
  let arguments = (ins TileGPU_TensorMapType:$map, Variadic<I32>:$starts, Optional<I1>:$isBox,
                       DenseI32ArrayAttr:$axes);
  let results = (outs TileGPU_MemDescType:$result);
  let regions = (region MaxSizedRegion<1>:$elements);
  let assemblyFormat = tmaFormat;
  let hasVerifier = 1;
}

def TileGPU_TmaRowsOp : TileGPU_Op<"tma_rows", [AllTypesMatch<["pointer", "result"]>]> {
  let summary = "passes `pointer` on to a `put`, whose tile TMA can gather instead where `fits`";
  let description = [{
    `rows` has the position of each of the tile's lines along the map's second dimension, and the
    lines begin at `start`. Lines that are masked off have a position outside the map.
  }];
  let arguments = (ins AnyRankedTensor:$pointer, TileGPU_TensorMapType:$map, I32:$start,
                       Reads<>:$rows, I1:$fits);
  let results = (outs AnyRankedTensor:$result);
}

def TileGPU_RingOp : TileGPU_Op<"ring", [MemoryEffects<[MemAlloc]>]> {
  let summary = "makes an empty ring";
  let description = [{
    A slot is acquired, filled, published, got and released, each step in first-in, first-out
    order, so no op names a slot. A ring `acrossPartitions` blocks in `acquire` and `get`. Any other
    has no `release`, and needs an `async_wait` before each `get`.

    A ring `ofProducts` holds no data: a slot can be got when the `tmem_mma`s before its `publish`
    have ended. Across partitions, it starts with all its slots got and not yet released.
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntPositive]>:$slots, UnitAttr:$acrossPartitions,
                       UnitAttr:$ofProducts);
  let results = (outs TileGPU_RingType:$result);
}

class TileGPU_RingStepOp<string mnemonic, dag more = (ins), list<Trait> traits = []>
    : TileGPU_OrderedOp<mnemonic, traits> {
  let arguments = !con((ins TileGPU_RingType:$ring), more);
}

def TileGPU_AcquireOp : TileGPU_RingStepOp<"acquire"> {
  let summary = "takes the next free slot to fill";
}

def TileGPU_PutOp : TileGPU_RingStepOp<"put", (ins AnyRankedTensor:$pointer,
    Optional<AnyRankedTensor>:$mask, TileGPU_AccessAttr:$access, I32Attr:$member)> {
  let summary = "starts an `async_copy` into a member of the acquired slot";
  let hasVerifier = 1;
}

def TileGPU_PutTmaOp : TileGPU_RingStepOp<"put_tma",
    (ins TileGPU_TensorMapType:$map, Variadic<I32>:$starts, Variadic<I32>:$peerStarts,
         Optional<I1>:$isBox, DenseI32ArrayAttr:$axes, I32Attr:$member), [AttrSizedOperandSegments]> {
  let summary = "starts a `tma_load` into a member of the acquired slot";
  let regions = (region MaxSizedRegion<1>:$elements);
  let assemblyFormat = tmaFormat;
  let hasVerifier = 1;
}

def TileGPU_PublishOp : TileGPU_RingStepOp<"publish"> {
  let summary = "hands the acquired slot on, to be got when its copies have landed";
}

def TileGPU_GetOp : TileGPU_RingStepOp<"get"> {
  let summary = "the members of the next published slot";
  let results = (outs Variadic<TileGPU_MemDescType>:$members);
  let hasVerifier = 1;
}

def TileGPU_ReleaseOp : TileGPU_RingStepOp<"release"> {
  let summary = "frees the oldest slot that was got";
}

def TileGPU_SlotOp : TileGPU_RingStepOp<"slot"> {
  let summary = "the number of the slot that the op before it has acquired or got";
  let results = (outs I32:$result);
  let hasVerifier = 1;
}
