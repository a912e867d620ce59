// Asynchronous copies between global and shared memory: by each thread, or by TMA.

def TileGPU_PrefetchOp : TileGPU_OrderedOp<"prefetch"> {
  let summary = "asks for memory to be brought into the cache; it has no effect on results";
  let arguments = (ins AnyRankedTensor:$pointer, Optional<AnyRankedTensor>:$mask);
}

def TileGPU_AsyncCopyOp : TileGPU_OrderedOp<"async_copy"> {
  let summary = "each thread starts to copy its part of a tile, with zeros where the mask is clear";
  let description = [{
    The copy has landed for the thread itself after an `async_wait`, and for others after a barrier
    or an mbarrier that follows.
  }];
  let arguments = (ins Writes<>:$target, AnyRankedTensor:$pointer, Optional<AnyRankedTensor>:$mask,
                       TileGPU_AccessAttr:$access);
  let hasVerifier = 1;
}

def TileGPU_AsyncCommitOp : TileGPU_MarkerOp<"async_commit"> {
  let summary = "makes a group of the thread's copies since the last one, which may be empty";
}

def TileGPU_AsyncWaitOp : TileGPU_MarkerOp<"async_wait"> {
  let summary = "waits for the thread's groups of copies, but for the last `pending`";
  let arguments = (ins I32Attr:$pending);
}

def TileGPU_AsyncArriveOp : TileGPU_OrderedOp<"async_arrive"> {
  let summary = "each thread arrives at an mbarrier once its copies so far have landed";
  let description = [{ With `extra`, these arrivals come on top of the mbarrier's count. }];
  let arguments = (ins TileGPU_MemDescType:$barrier, UnitAttr:$extra);
  let hasVerifier = 1;
}

def TileGPU_ElementOp : TileGPU_Op<"element", [Pure, Terminator]> {
  let summary = "gives the address and the mask of one element of a tile that TMA cannot move";
  let arguments = (ins AnyType:$pointer, I1:$mask);
}

defvar tmaFormat = [{
  operands attr-dict `:` functional-type(operands, results) (`else` $elements^)?
}];

def TileGPU_TmaLoadOp : TileGPU_OrderedOp<"tma_load", [AttrSizedOperandSegments]> {
  let summary = "the thread starts a TMA copy, whose bytes are counted off at an mbarrier";
  let description = [{
    `starts` and `axes` have an entry for each dimension of the map, innermost first. `axes` gives
    the tile axis that runs along it, or -1. `peerStarts` are those of the cluster's other block:
    where they agree, each block copies half of the tile to both.

    Where `isBox` is false, the thread moves the elements itself, and `elements` gives it the
    address and the mask for each flat index.
  }];
  let arguments = (ins Writes<>:$target, TileGPU_MemDescType:$barrier, TileGPU_TensorMapType:$map,
      Variadic<I32>:$starts, Variadic<I32>:$peerStarts, Optional<I1>:$isBox, DenseI32ArrayAttr:$axes);
  let regions = (region MaxSizedRegion<1>:$elements);
  let assemblyFormat = tmaFormat;
  let hasVerifier = 1;
}

def TileGPU_TmaStoreOp : TileGPU_OrderedOp<"tma_store", [AttrSizedOperandSegments]> {
  let summary = "stores a tile by TMA, for which each warp stages its own pieces";
  let description = [{
    `staging` has a slot for each warp. A warp writes one `piece` at a time to one of `depth`
    places there, and goes on while TMA drains it. With `onlyPiece` it stores just that one; a
    warp's pieces must go out in order. `tilegpu-shape-tma-stores` sets `staging` and `piece`.
    TMA's writes land in any order, so a store that `overwrites` first waits for the warp's earlier
    ones. The rest is as for `tma_load`.
  }];
  let arguments = (ins AnyRankedTensor:$value, TileGPU_TensorMapType:$map, Variadic<I32>:$starts,
      Optional<I1>:$isBox, Arg<Optional<TileGPU_MemDescType>, "", [MemWrite<SharedMemory>]>:$staging,
      DenseI32ArrayAttr:$axes, OptionalAttr<TypeAttrOf<TileGPU_MemDescType>>:$piece, I32Attr:$depth,
      OptionalAttr<I32Attr>:$onlyPiece, UnitAttr:$overwrites);
  let regions = (region MaxSizedRegion<1>:$elements);
  let assemblyFormat = tmaFormat;
  let hasVerifier = 1;
}

def TileGPU_TmaStoreWaitOp : TileGPU_MarkerOp<"tma_store_wait"> {
  let summary = "waits until TMA has read all that this warp has staged";
}

def TileGPU_TmaReadOp : TileGPU_OrderedOp<"tma_read", [AttrSizedOperandSegments]> {
  let summary = "a `tma_load` in one of TMA's further modes";
  let description = [{
    `rows` holds an i32 for each row of the target, which is its position along the map's second
    dimension; `starts` then has only the first. An im2col map needs the `offsets` of its filter.
    `multicast` has a bit for each block of the cluster that gets the tile and its bytes. If the
    mbarrier is a `peer_view`, each pair of blocks counts the bytes at one mbarrier.
  }];
  let arguments = (ins Writes<>:$target, TileGPU_MemDescType:$barrier, TileGPU_TensorMapType:$map,
      Variadic<I32>:$starts, Arg<Optional<TileGPU_MemDescType>, "", [MemRead<SharedMemory>]>:$rows,
      Variadic<I16>:$offsets, Optional<I16>:$multicast, DenseI32ArrayAttr:$axes);
  let hasVerifier = 1;
}

def TileGPU_TmaScatterOp : TileGPU_OrderedOp<"tma_scatter"> {
  let summary = "a `tma_write` of rows, each to the position that `rows` has for it, from `start` on";
  let arguments = (ins Reads<>:$source, TileGPU_TensorMapType:$map, I32:$start, Reads<>:$rows);
  let hasVerifier = 1;
}

def TileGPU_TmaWriteOp : TileGPU_OrderedOp<"tma_write"> {
  let summary = "the thread starts a TMA copy from shared memory, as a group of its own";
  let description = [{
    `starts` and `axes` are as for `tma_load`. With a `reduction`, which is `add`, `min`, `max`,
    `and`, `or` or `xor`, each element is combined atomically with the one in the array.
  }];
  let arguments = (ins Reads<>:$source, TileGPU_TensorMapType:$map, Variadic<I32>:$starts,
                       DenseI32ArrayAttr:$axes, OptionalAttr<StrAttr>:$reduction);
  let hasVerifier = 1;
}

def TileGPU_TmaWriteWaitOp : TileGPU_MarkerOp<"tma_write_wait"> {
  let summary = "waits until the thread's `tma_write`s, but for the last `pending`, have read their source";
  let description = [{ With `landed`, it waits until they have written too. }];
  let arguments = (ins I32Attr:$pending, UnitAttr:$landed);
}

def TileGPU_DescribeOp : TileGPU_Op<"describe", [Pure, AttrSizedOperandSegments]> {
  let summary = "the tensor map of a strided array, until `tilegpu-bind-tensor-maps` leaves it to the host";
  let description = [{
    The innermost dimension comes first, and strides count elements. The rest is as in
    `#tilegpu.tensor_map`.
  }];
  let arguments = (ins AnyType:$base, Variadic<AnySignlessInteger>:$extents,
      Variadic<AnySignlessInteger>:$strides, Variadic<AnySignlessInteger>:$window,
      DefaultValuedAttr<I32Attr, "0">:$format, UnitAttr:$padsWithNaN);
  let results = (outs TileGPU_TensorMapType:$result);
}

def TileGPU_TmaPrefetchOp : TileGPU_OrderedOp<"tma_prefetch"> {
  let summary = "the thread asks for a tensor map to be brought into the cache";
  let arguments = (ins TileGPU_TensorMapType:$map);
}
