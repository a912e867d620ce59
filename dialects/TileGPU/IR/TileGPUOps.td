#ifndef TILEGPU_OPS_TD
#define TILEGPU_OPS_TD

include "TileGPUDialect.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class TileGPU_Op<string mnemonic, list<Trait> traits = []> : Op<TileGPU_Dialect, mnemonic, traits> {
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

// Stays where it is, even with no users.
class TileGPU_OrderedOp<string mnemonic, list<Trait> traits = []>
    : TileGPU_Op<mnemonic, traits # [MemoryEffects<[MemRead, MemWrite]>]>;

class TileGPU_MarkerOp<string mnemonic> : TileGPU_OrderedOp<mnemonic> {
  let assemblyFormat = "attr-dict";
}

//===--- Registers and shared memory --------------------------------------===//

def TileGPU_ConvertLayoutOp
    : TileGPU_Op<"convert_layout", [Pure, SameOperandsAndResultShape, SameOperandsAndResultElementType]> {
  let summary = "moves a tile's elements between threads";
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyRankedTensor:$result);
}

def TileGPU_ShareOp : TileGPU_Op<"share", [MemoryEffects<[MemRead]>]> {
  let summary = "writes a tile to a new buffer with as many elements, in row-major correspondence";
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs TileGPU_BufferType:$result);
}

def TileGPU_ReadOp : TileGPU_Op<"read", [MemoryEffects<[MemRead]>]> {
  let summary = "reads a buffer into a tile with as many elements, in row-major correspondence";
  let arguments = (ins TileGPU_BufferType:$source);
  let results = (outs AnyRankedTensor:$result);
}

def TileGPU_ShelfOp : TileGPU_Op<"shelf", [MemoryEffects<[MemAlloc]>]> {
  let summary = "reserves `slots` buffers for the rest of the kernel";
  let description = [{
    The barriers between `keep` and `recall` are placed by whoever makes the shelf.
  }];
  let arguments = (ins I32Attr:$slots);
  let results = (outs TileGPU_BufferType:$result);
}

def TileGPU_KeepOp : TileGPU_OrderedOp<"keep"> {
  let summary = "writes a tile to a slot of a shelf";
  let arguments = (ins TileGPU_BufferType:$shelf, I32:$slot, AnyRankedTensor:$value);
}

def TileGPU_RecallOp : TileGPU_Op<"recall", [MemoryEffects<[MemRead]>]> {
  let summary = "reads the tile in a slot of a shelf";
  let arguments = (ins TileGPU_BufferType:$shelf, I32:$slot);
  let results = (outs AnyRankedTensor:$result);
}

def TileGPU_BarrierOp : TileGPU_MarkerOp<"barrier"> {
  let summary = "waits for all warps of the current role, and orders their accesses";
}

def TileGPU_AsyncFenceOp : TileGPU_MarkerOp<"async_fence"> {
  let summary = "orders ordinary shared accesses before those of the matrix unit and copy engine";
}

//===--- Products ---------------------------------------------------------===//

def TileGPU_GroupDotOp : TileGPU_OrderedOp<"group_dot"> {
  let summary = "starts a product on groups of warps";
  let description = [{
    Until a `dot_wait` retires it, the result may only be the accumulator of another `group_dot`,
    and the operands must stay intact. An operand or result with `Transposed` set holds the
    transpose. Without an accumulator the sum starts from zero.
  }];
  let arguments = (ins AnyTypeOf<[AnyRankedTensor, TileGPU_BufferType]>:$lhs, TileGPU_BufferType:$rhs,
      Optional<AnyRankedTensor>:$accumulator, UnitAttr:$lhsTransposed, UnitAttr:$rhsTransposed,
      UnitAttr:$resultTransposed);
  let results = (outs AnyRankedTensor:$result);
}

def TileGPU_DotWaitOp : TileGPU_OrderedOp<"dot_wait", [AttrSizedOperandSegments]> {
  let summary = "waits until at most `pending` group products are running";
  let description = [{
    The results of the retired products pass through as `inputs`, so that no use can move above
    the wait. Their other operands are `held`, so that nothing overwrites them sooner.
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs, Variadic<AnyType>:$held, I32Attr:$pending);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
}

def TileGPU_TakeTurnOp : TileGPU_MarkerOp<"take_turn"> {
  let summary = "waits until the previous group of warps has passed its turn on the matrix unit";
}

def TileGPU_PassTurnOp : TileGPU_MarkerOp<"pass_turn"> {
  let summary = "lets the next group of warps take its turn";
}

//===--- Pipelines --------------------------------------------------------===//

def TileGPU_FetchOp : TileGPU_Op<"fetch", [MemoryEffects<[MemRead]>]> {
  let summary = "a zero-filling load into a new buffer, which a later pass puts in a ring";
  let arguments = (ins AnyRankedTensor:$pointer, Optional<AnyRankedTensor>:$mask);
  let results = (outs TileGPU_BufferType:$result);
}

def TileGPU_PrefetchOp : TileGPU_OrderedOp<"prefetch"> {
  let summary = "asks for memory to be brought into the cache; it has no effect on results";
  let arguments = (ins AnyRankedTensor:$pointer, AnyRankedTensor:$mask);
}

defvar boxFormat = [{
  operands attr-dict `:` functional-type(operands, results) (`else` $elements^)?
}];

def TileGPU_ElementOp : TileGPU_Op<"element", [Pure, Terminator]> {
  let summary = "gives the address and the mask of one element of a tile that is no box";
  let arguments = (ins AnyType:$pointer, I1:$mask);
}

def TileGPU_FetchBoxOp
    : TileGPU_Op<"fetch_box", [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "a `fetch` by the copy engine";
  let description = [{
    `starts` and `axes` have an entry for each dimension of the map, innermost first. `axes` gives
    the tile axis that runs along it, or -1. Where `isBox` is false, one thread moves the elements
    instead, and `elements` gives it the address and the mask for each flat index.
  }];
  let arguments = (ins TileGPU_TensorMapType:$map, Variadic<I32>:$starts, Optional<I1>:$isBox,
      DenseI32ArrayAttr:$axes);
  let regions = (region MaxSizedRegion<1>:$elements);
  let assemblyFormat = boxFormat;
  let results = (outs TileGPU_BufferType:$result);
}

def TileGPU_StoreBoxOp : TileGPU_OrderedOp<"store_box", [AttrSizedOperandSegments]> {
  let summary = "a store by the copy engine, for which each warp stages its own boxes";
  let description = [{
    A warp writes one `piece` at a time to one of its `depth` private buffers, and goes on while
    the engine drains it. The rest is as for `fetch_box`.
  }];
  let arguments = (ins AnyRankedTensor:$value, TileGPU_TensorMapType:$map, Variadic<I32>:$starts,
      Optional<I1>:$isBox, DenseI32ArrayAttr:$axes,
      OptionalAttr<TypeAttrOf<TileGPU_BufferType>>:$piece, I32Attr:$depth);
  let regions = (region MaxSizedRegion<1>:$elements);
  let assemblyFormat = boxFormat;
}

def TileGPU_RingOp : TileGPU_Op<"ring", [MemoryEffects<[MemAlloc]>]> {
  let summary = "makes an empty ring";
  let description = [{
    A slot is acquired, filled, published, got and released, each step in first-in, first-out
    order, so no op names a slot. A ring `acrossRoles` blocks in `acquire` and `get`. Any other
    relies on `await_copies` and barriers.
  }];
  let arguments = (ins I32Attr:$slots, UnitAttr:$acrossRoles);
  let results = (outs TileGPU_RingType:$result);
}

class TileGPU_RingStepOp<string mnemonic, dag more = (ins), list<Trait> traits = []>
    : TileGPU_OrderedOp<mnemonic, traits> {
  let arguments = !con((ins TileGPU_RingType:$ring), more);
}

def TileGPU_AcquireOp : TileGPU_RingStepOp<"acquire"> {
  let summary = "takes the next free slot to fill";
}

def TileGPU_PutOp : TileGPU_RingStepOp<"put",
    (ins AnyRankedTensor:$pointer, Optional<AnyRankedTensor>:$mask, I32Attr:$member)> {
  let summary = "starts a `fetch` into a member of the acquired slot";
}

def TileGPU_PutBoxOp : TileGPU_RingStepOp<"put_box",
    (ins TileGPU_TensorMapType:$map, Variadic<I32>:$starts, Optional<I1>:$isBox,
         DenseI32ArrayAttr:$axes, I32Attr:$member), [AttrSizedOperandSegments]> {
  let regions = (region MaxSizedRegion<1>:$elements);
  let assemblyFormat = boxFormat;
  let summary = "starts a `fetch_box` into a member of the acquired slot";
  let description = [{
    With twice as many starts as axes, the second half are those of the other
    block of the cluster. Where they agree, the two blocks share one copy.
  }];
}

def TileGPU_PublishOp : TileGPU_RingStepOp<"publish"> {
  let summary = "hands the acquired slot on, to be got when its copies have landed";
}

def TileGPU_GetOp : TileGPU_RingStepOp<"get"> {
  let summary = "the members of the next published slot";
  let results = (outs Variadic<TileGPU_BufferType>:$members);
}

def TileGPU_ReleaseOp : TileGPU_RingStepOp<"release"> {
  let summary = "frees the oldest slot that was got";
}

def TileGPU_AwaitCopiesOp : TileGPU_RingStepOp<"await_copies", (ins I32Attr:$pending)> {
  let summary = "waits for this thread's copies, but for those of its last `pending` publications";
}

def TileGPU_RolesOp : TileGPU_OrderedOp<"roles", [NoTerminator, SingleBlock]> {
  let summary = "runs `consumer` on the kernel's warps and `producer` on further ones";
  let description = [{
    The last op of a kernel. The roles meet only through rings. Register counts of 0 leave each
    thread what it was launched with.
  }];
  let arguments = (ins I32Attr:$producerWarps, I32Attr:$producerRegisters, I32Attr:$consumerRegisters);
  let regions = (region SizedRegion<1>:$producer, SizedRegion<1>:$consumer);
  let assemblyFormat = "attr-dict-with-keyword `producer` $producer `consumer` $consumer";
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

#endif
