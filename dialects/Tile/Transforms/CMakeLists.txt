tritonc_component(TritoncTileTransforms PCH mlir
  SOURCES
    Passes.cpp PrintAnalyses.cpp RewriteAdvances.cpp ShareReciprocals.cpp SimplifyIndices.cpp
    Specialize.cpp SplitMaskedLoops.cpp UnitStrides.cpp UnrollLoops.cpp
  LINKS MLIRArithUtils MLIRTransforms TritoncTileAnalysis
)
