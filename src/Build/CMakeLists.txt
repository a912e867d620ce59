tritonc_component(TritoncBuild PCH mlir
  SOURCES BuildPlan.cpp Cache.cpp CpuGenerator.cpp GpuGenerator.cpp HostBuild.cpp OutputFiles.cpp Parallel.cpp
    SameCode.cpp Serialization.cpp Session.cpp SharedCode.cpp Targets.cpp TileGenerator.cpp TimeReport.cpp
    UnitArguments.cpp WrittenArguments.cpp
  LINKS
    MLIRBytecodeWriter
    MLIRTransformUtils
    TritoncAMD
    TritoncConfig
    TritoncCPU
    TritoncMLIRDiagnostics
    TritoncNVIDIA
    TritoncPipeline
    TritoncTileAnalysis
    TritoncTileIR
)
