tritonc_component(TritoncTileTransforms PCH mlir
  SOURCES
    AccessWeights.cpp CombineScales.cpp CompactLoads.cpp DropImpliedAcquires.cpp MergeBranchLoads.cpp Passes.cpp
    MergeOppositeBranches.cpp PrintAnalyses.cpp RewriteAdvances.cpp ShareReciprocals.cpp SimplifyIndices.cpp Specialize.cpp
    SplitMaskedLoops.cpp UnitStrides.cpp UnrollLoops.cpp
  LINKS MLIRArithUtils MLIRTransforms TritoncTileAnalysis
)
tritonc_tablegen(TritoncTileTransforms Passes.td Passes.h.inc -gen-pass-decls -name TileDialect)
