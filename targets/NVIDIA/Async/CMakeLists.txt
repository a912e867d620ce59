tritonc_component(TritoncNVIDIAAsync PCH mlir SOURCES BoxCopies.cpp Roles.cpp RingSteps.cpp
  LINKS TritoncNVIDIAPtx TritoncTileGPULowering)
