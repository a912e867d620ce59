tritonc_component(TritoncNVIDIAMatrix PCH mlir
  SOURCES Descriptors.cpp Fragments.cpp MmaSync.cpp TensorMemory.cpp TmemCopy.cpp TmemMma.cpp Wgmma.cpp
  LINKS TritoncNVIDIAPtx TritoncTileGPULowering)
