// The tensor data mover (TDM) copies a block of a strided array, which a warp describes in its own
// registers.

class TileGPU_TdmOp<string mnemonic, dag memory>
    : TileGPU_OrderedOp<"tdm_" # mnemonic, [AttrSizedOperandSegments]> {
  let description = [{
    `base` is the block's first element. `extents` and `strides` count elements, and have an entry
    for each axis of the memory. Past an extent, a load gives zeros and a store does nothing. With
    `rows`, row `i` of the memory is row `rows[i]` of the array. Nothing moves unless `isOn`. Each
    warp that has a share of the block arrives at `barrier` when that has been moved.
  }];
  let arguments = !con(memory, (ins AnyType:$base, I1:$isOn, Variadic<I32>:$extents,
      Variadic<I64>:$strides, Optional<AnyRankedTensor>:$rows, Optional<TileGPU_MemDescType>:$barrier));
}

def TileGPU_TdmLoadOp : TileGPU_TdmOp<"load", (ins Writes<>:$memory)> {
  let summary = "the warps start to copy a block to shared memory";
}

def TileGPU_TdmStoreOp : TileGPU_TdmOp<"store", (ins Reads<>:$memory)> {
  let summary = "the warps start to copy a block from shared memory";
}

def TileGPU_TdmWaitOp : TileGPU_MarkerOp<"tdm_wait"> {
  let summary = "waits for the warp's share of each TDM copy, but for the last `pending`";
  let arguments = (ins I32Attr:$pending);
}

def TileGPU_MbarrierCountDownOp : TileGPU_OrderedOp<"mbarrier_count_down"> {
  let summary = "each thread arrives `count` times, and gets the parity of the phase that it found";
  let arguments = (ins TileGPU_MemDescType:$barrier, I32Attr:$count);
  let results = (outs I32:$phase);
}
