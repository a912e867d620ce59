tritonc_component(TritoncNVIDIAMatrix PCH mlir SOURCES Fragments.cpp MmaSync.cpp Wgmma.cpp
  LINKS TritoncNVIDIAPtx TritoncTileGPULowering)
