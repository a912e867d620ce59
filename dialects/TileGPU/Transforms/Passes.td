#ifndef TILEGPU_PASSES_TD
#define TILEGPU_PASSES_TD

include "mlir/Pass/PassBase.td"

class KernelPass<string name> : Pass<"tilegpu-" # name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["TileGPUDialect"];
}

def Configure : KernelPass<"configure"> {
  let summary = "Give a kernel in the tile dialect its chip and its choices";
  let description = [{
    Every other pass needs them. The compiler does this itself, for each variant that it tries.
  }];
  let options = [
    Option<"chip", "chip", "std::string", [{"sm_90"}], "the chip's name">,
    ListOption<"choices", "choices", "std::string", "NAME=N, as in Choices.def">];
}

def LegalizeDots : KernelPass<"legalize-dots"> {
  let summary = "Widen what the matrix unit takes in no other way";
  let description = [{
    fp8 operands become f16 on a chip with no fp8 instruction, and an f16 sum is taken in f32. Block
    scales that no instruction takes are multiplied into their factors.
  }];
}

def MarkRuns : KernelPass<"mark-runs"> {
  let summary = "Record what the index analysis knows, for the passes that cannot ask it";
  let description = [{
    Marks the elementwise ops whose neighbouring results are equal, the comparisons of consecutive
    integers with one bound, and the loops with few iterations.
  }];
}

def PlanAccesses : KernelPass<"plan-accesses"> {
  let summary = "Describe each global access, and pick the loads that run ahead of dots";
  let description = [{
    Gives every access its `tilegpu.access`. A load that may run ahead becomes a `fetch` or, with
    producer warps and under a guard, a `fetch_tma`; a product's store may become a `tma_store`. A
    load that follows an acquire, a barrier or a store to bytes that may be its own is left alone.
  }];
}

def MarkLastReads : KernelPass<"mark-last-reads"> {
  let summary = "Let rows that are read for the last time leave the cache first";
  let description = [{
    Only in kernels with no dot, and only for accesses with no cache hint of their own.
  }];
}

def KeepRows : KernelPass<"keep-rows"> {
  let summary = "Keep what one loop loads in shared memory, for a later one";
  let description = [{
    Only in kernels with no dot, under a guard that nothing writes the row in between.
  }];
}

def AdvanceLoads : KernelPass<"advance-loads"> {
  let summary = "Start the loads of loops with no dot in earlier iterations";
  let description = [{
    They wait in registers. The guard asks for a small grid, and for stores that leave them alone.
  }];
}

def WidenRaggedAccesses : KernelPass<"widen-ragged-accesses"> {
  let summary = "Give vectors to rows that start or end within one";
  let description = [{
    Only in kernels with no loop and no dot. Reductions that round keep their order.
  }];
}

def UseBufferAddressing : KernelPass<"use-buffer-addressing"> {
  let summary = "Address evenly spaced tiles by one base and 32-bit offsets";
  let description = [{
    For chips with buffer instructions, under a guard on the strides.
  }];
}

def PlanCaching : KernelPass<"plan-caching"> {
  let summary = "Prefetch for later iterations and later programs";
  let description = [{
    Only in kernels with no dot. It asks for no address that will not be read.
  }];
}

def MergeRangeChecks : KernelPass<"merge-range-checks"> {
  let summary = "Check both ends of a range with one comparison";
  let description = [{
    The index analysis cannot read the result, so every pass that needs it comes first.
  }];
}

def DivideByLaunchConstants : KernelPass<"divide-by-launch-constants"> {
  let summary = "Multiply by a reciprocal that the host passes";
  let description = [{
    For i32 divisions of tiles, and those of scalars in loops. The result is exact.
  }];
}

def StageOperands : KernelPass<"stage-operands"> {
  let summary = "Pick each dot's instructions, and put operands where those read them";
  let description = [{
    A dot becomes a `warp_group_mma` or an `mma`, or stays for the arithmetic units. Operands that
    cannot be computed in the instruction's layout go through an `alloc`.
  }];
}

def PrefetchLoads : KernelPass<"prefetch-loads"> {
  let summary = "Load operands an iteration early, in registers";
  let description = [{
    For chips with no asynchronous copy, in loops of two stages or more.
  }];
}

def SpecializeWarps : KernelPass<"specialize-warps"> {
  let summary = "Move fetches to producer warps, which hand the tiles on through rings";
  let description = [{
    Does nothing unless `tilegpu-plan-accesses` meant the fetches for a producer.
  }];
}

def PipelineLoops : KernelPass<"pipeline-loops"> {
  let summary = "Start the remaining fetches some iterations early, into a ring";
  let description = [{
    No fetch is left afterwards.
  }];
}

def AssignLayouts : KernelPass<"assign-layouts"> {
  let summary = "Give every tile a layout, and convert where two meet";
  let description = [{
    Layouts spread from dots and then from accesses. Addresses and masks are computed anew for each user.
  }];
}

def ShapeTmaStores : KernelPass<"shape-tma-stores"> {
  let summary = "Cut each TMA store into the pieces that single warps hold";
  let description = [{
    Needs layouts. Adds the staging memory.
  }];
}

def ScheduleDots : KernelPass<"schedule-dots"> {
  let summary = "Order asynchronous products for overlap, and add their waits";
  let description = [{
    Also adds the release of each slot, after the wait for its last reader.
  }];
}

def UseTensorMemory : KernelPass<"use-tensor-memory"> {
  let summary = "Move the sums of asynchronous products, and their left operands, to tensor memory";
  let description = [{
    For chips that have it, after the waits are placed. A sum stays there from one product to the
    next, through `for` loops too. No `warp_group_mma` is left.
  }];
}

def PlanOccupancy : KernelPass<"plan-occupancy"> {
  let summary = "Divide a multiprocessor among blocks and partitions";
  let description = [{
    Sets the depth of rings and of staging, the registers, and `tilegpu.occupancy`.
  }];
}

def MakePersistent : KernelPass<"make-persistent"> {
  let summary = "Let each block run many programs";
  let description = [{
    Needs producer warps, and programs that do not wait for each other. May pair blocks in clusters.
  }];
}

def SplitOffProducts : KernelPass<"split-off-products"> {
  let summary = "Give the products in tensor memory a warp of their own, and two sets of sums";
  let description = [{
    Only if TMA brings all their operands, and their sums start from zero and are read once.
  }];
}

def PairBlocks : KernelPass<"pair-blocks"> {
  let summary = "Let two blocks share each product, and hold half of its right operand each";
  let description = [{
    For persistent blocks whose products have a warp of their own. Two programs that turn out to
    need different right operands run one after the other.
  }];
}

def OverlapEpilogue : KernelPass<"overlap-epilogue"> {
  let summary = "Store a tile, piece by piece, under the next tile's products";
  let description = [{
    For the last TMA store in a loop over tiles, if the occupancy leaves the registers.
  }];
}

def LowerRings : KernelPass<"lower-rings"> {
  let summary = "Rewrite rings as shared memory, mbarriers and copies";
  let description = [{
    From the scheduled level to the explicit one. Slots and phases become values that loops carry.
  }];
}

def UseLaunchControl : KernelPass<"use-launch-control"> {
  let summary = "Let persistent blocks take over programs that have not started";
  let description = [{
    At the explicit level. The grid gets a block for each program, and each loop over programs
    becomes a `while` loop.
  }];
}

def SelectInstructions : KernelPass<"select-instructions"> {
  let summary = "Give the products of an explicit kernel the instructions that suit their layouts";
  let description = [{
    Also takes from each wait the products that it does not retire.
  }];
}

def BindTensorMaps : KernelPass<"bind-tensor-maps"> {
  let summary = "Turn each `describe` into a hidden parameter";
  let description = [{
    Fails unless the host can compute the array's base, extents and strides from the arguments.
  }];
}

def ExtendLifetimes : KernelPass<"extend-lifetimes"> {
  let summary = "Keep memory alive until the wait for the last asynchronous access to it";
}

def FormPartitions : KernelPass<"form-partitions"> {
  let summary = "Rewrite every `start_workers` as part of one `warp_specialize`, and divide the registers";
  let description = [{
    The first partition runs the kernel, and the others wait to be told which region to run.
  }];
}

def SplitClusterTiles : KernelPass<"split-cluster-tiles"> {
  let summary = "Leave each block its part of the tiles that a cluster holds, and exchange the rest";
  let description = [{
    Needs layouts. Conversions and reductions across blocks go through shared memory, between
    barriers of the cluster. Of blocks that hold copies, only the first stores or updates them.
  }];
}

def OrderCluster : KernelPass<"order-cluster"> {
  let summary = "Make a block's memory ready before other blocks reach it, and keep it until they have done";
  let description = [{
    Also gives an mbarrier to the `cluster_barrier`s of each partition.
  }];
}

def FormAsyncCopies : KernelPass<"form-async-copies"> {
  let summary = "Join a load and its store to shared memory, where the author lets the copy land late";
  let description = [{
    Needs layouts. A copy without runs of 4 aligned bytes on both sides stays as it is.
  }];
}

def AllocateTensorMemory : KernelPass<"allocate-tensor-memory"> {
  let summary = "Place tiles in tensor memory by liveness, and reserve that for the block";
  let description = [{
    It may reserve more columns than the chip has.
  }];
}

def AllocateShared : KernelPass<"allocate-shared"> {
  let summary = "Place allocations and scratch by liveness";
  let description = [{
    Sets each offset, and the launch's `sharedBytes`, which may be more than the chip has.
  }];
}

def PlaceBarriers : KernelPass<"place-barriers"> {
  let summary = "Order accesses by different threads to the same memory";
  let description = [{
    Needs offsets. Covers global memory too, and adds the fences before asynchronous products.
  }];
}

def AddPingPong : KernelPass<"add-ping-pong"> {
  let summary = "Let two groups of warps take turns on the busier unit";
  let description = [{
    Skips loops with a barrier, at which a group that held the turn would wait for ever.
  }];
}

def VerifyLevel : KernelPass<"verify"> {
  let summary = "Check what holds of a whole kernel at one level";
  let description = [{
    | Level | Rules, besides those of the levels above |
    |---|---|
    | `scheduled` | Every tile has a layout for its partition's warps and its cluster, and a product's tiles have its instruction's. No fetch is left. The steps of each ring pair up. No asynchronous product's result is used before a wait that retires it |
    | `explicit` | No ring is left. The chip has every op |
    | `placed` | Everything in shared memory has an offset within `sharedBytes`, and what is live together lies apart |
  }];
  let options = [
    Option<"level", "level", "Level", "Level::Placed", "the level", [{::llvm::cl::values(
        clEnumValN(Level::Scheduled, "scheduled", "with rings"),
        clEnumValN(Level::Explicit, "explicit", "with mbarriers"),
        clEnumValN(Level::Placed, "placed", "with offsets and barriers"))}]>];
}

#endif
