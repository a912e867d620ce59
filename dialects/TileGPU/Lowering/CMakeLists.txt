tritonc_component(TritoncTileGPULowering PCH mlir
  SOURCES
    Atomics.cpp Combining.cpp ControlFlow.cpp ConvertLayout.cpp Debugging.cpp Elementwise.cpp
    FmaDot.cpp GlobalAccesses.cpp LinkFunction.cpp Lookups.cpp Packing.cpp Recorder.cpp Reduce.cpp
    RegisterOrder.cpp Scan.cpp Scratch.cpp Shapes.cpp SharedTransfer.cpp ThreadEmitter.cpp TransferPlan.cpp
    WarpExchange.cpp
  LINKS TritoncTileGPUAnalysis TritoncTileLowering MLIRUBDialect)
