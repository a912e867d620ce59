tritonc_component(TritoncTileGPUTransforms PCH mlir
  SOURCES
    AllocateShared.cpp
    AssignLayouts.cpp
    Boxes.cpp
    Dataflow.cpp
    DeferLastDot.cpp
    DotPlans.cpp
    FetchGroups.cpp
    GpuKernel.cpp
    LayoutRules.cpp
    LegalizeDots.cpp
    MakeAccessesNear.cpp
    MakePersistent.cpp
    MarkRuns.cpp
    PipelineLoops.cpp
    PlaceBarriers.cpp
    PlaceDotWaits.cpp
    PlanAccesses.cpp
    PlanOccupancy.cpp
    PrefetchLoads.cpp
    PlanCaching.cpp
    Prefetching.cpp
    ScheduleDots.cpp
    SplitRoles.cpp
    StageOperands.cpp
  LINKS TritoncPlan TritoncTileAnalysis TritoncTileGPUIR TritoncTileGPULowering)
