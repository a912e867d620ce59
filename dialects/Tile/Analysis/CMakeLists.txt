tritonc_component(TritoncTileAnalysis PCH mlir
  SOURCES
    BoxAccess.cpp IndexAnalysis.cpp IndexFacts.cpp IndexRules.cpp LaunchBounds.cpp Polynomial.cpp
    SymbolicScalars.cpp SymbolicTiles.cpp UnobservedLanes.cpp
  LINKS LLVMCore TritoncPlan TritoncTileIR
)
