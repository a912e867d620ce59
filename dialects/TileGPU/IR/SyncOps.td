// Barriers, fences and mbarriers. An mbarrier is a `!tilegpu.mem<tensor<1xi64>>`.

def TileGPU_BarrierOp : TileGPU_MarkerOp<"barrier"> {
  let summary = "waits for all warps of the partition, and orders their accesses";
}

def TileGPU_BlockBarrierOp : TileGPU_MarkerOp<"block_barrier"> {
  let summary = "waits until the warps of every partition are at one, and orders their accesses";
}

def TileGPU_AsyncFenceOp : TileGPU_MarkerOp<"async_fence"> {
  let summary = "orders ordinary shared accesses with those of the matrix unit and of TMA";
}

class TileGPU_MbarrierOp<string mnemonic, dag more> : TileGPU_OrderedOp<"mbarrier_" # mnemonic> {
  let arguments = !con((ins TileGPU_MemDescType:$barrier), more);
  let hasVerifier = 1;
}

def TileGPU_MbarrierInitOp : TileGPU_MbarrierOp<"init", (ins I32Attr:$count)> {
  let summary = "the thread starts phase 0 of an mbarrier, whose phases each take `count` arrivals";
}

def TileGPU_MbarrierFenceOp : TileGPU_MarkerOp<"mbarrier_fence"> {
  let summary = "makes the mbarriers that the thread has set up visible to TMA and to the cluster";
}

def TileGPU_MbarrierExpectOp : TileGPU_MbarrierOp<"expect", (ins I32Attr:$bytes)> {
  let summary = "the thread arrives, and makes the phase also wait for `bytes` from TMA";
}

def TileGPU_MbarrierCompleteOp : TileGPU_MbarrierOp<"complete", (ins I32Attr:$bytes)> {
  let summary = "the thread counts off `bytes` that the partition has written itself";
}

def TileGPU_MbarrierArriveOp : TileGPU_MbarrierOp<"arrive", (ins UnitAttr:$cluster)> {
  let summary = "each warp arrives once; with `cluster`, in both blocks of the cluster";
}

def TileGPU_MbarrierSignalOp : TileGPU_MbarrierOp<"signal", (ins I32Attr:$count)> {
  let summary = "the thread arrives `count` times";
}

def TileGPU_MbarrierInvalidateOp : TileGPU_MbarrierOp<"invalidate", (ins)> {
  let summary = "the thread turns an mbarrier back into plain memory";
}

def TileGPU_MbarrierWaitOp : TileGPU_MbarrierOp<"wait", (ins I32:$phase)> {
  let summary = "waits until the phase with the parity of `phase` is complete";
  let description = [{
    The phase before the first counts as complete. A thread that falls two phases behind waits for
    ever.
  }];
}

def TileGPU_PingPongWaitOp : TileGPU_MarkerOp<"ping_pong_wait"> {
  let summary = "waits until the partition's other group of warps has passed its turn";
  let description = [{ With `pinsArithmetic`, the assembler may move no instruction across it. }];
  let arguments = (ins UnitAttr:$pinsArithmetic);
}

def TileGPU_PingPongPassOp : TileGPU_OrderedOp<"ping_pong_pass"> {
  let summary = "lets the partition's other group of warps take its turn";
  let description = [{
    With `during`, the result of the op before, it does so when most of that tile is computed.
  }];
  let arguments = (ins Optional<AnyRankedTensor>:$during);
}
