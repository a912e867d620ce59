tritonc_component(TritoncNVIDIAMatrix PCH mlir SOURCES Fragments.cpp GroupProduct.cpp WarpProduct.cpp
  LINKS TritoncNVIDIAPtx TritoncTileGPULowering)
