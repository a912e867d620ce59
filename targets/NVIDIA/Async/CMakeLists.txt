tritonc_component(TritoncNVIDIAAsync PCH mlir
  SOURCES AsyncCopies.cpp Clusters.cpp Mbarriers.cpp Partitions.cpp Tma.cpp
  LINKS TritoncNVIDIAPtx TritoncTileGPUAnalysis TritoncTileGPULowering)
