tritonc_component(TritoncNVIDIAAsync PCH mlir
  SOURCES AsyncCopies.cpp Mbarriers.cpp Partitions.cpp Tma.cpp
  LINKS TritoncNVIDIAPtx TritoncTileGPUAnalysis TritoncTileGPULowering)
