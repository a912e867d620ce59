tritonc_component(TritoncTileAnalysis PCH mlir
  SOURCES
    Allocations.cpp
    BoxAccess.cpp FloatingBox.cpp IndexAnalysis.cpp IndexFacts.cpp IndexRules.cpp LaunchBounds.cpp
    Polynomial.cpp PrefixMasks.cpp StridedAccess.cpp SymbolicScalars.cpp SymbolicTiles.cpp
    UnobservedLanes.cpp
  LINKS LLVMCore TritoncPlan TritoncTileIR
)
