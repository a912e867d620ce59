tritonc_component(TritoncNVIDIAPtx PCH mlir SOURCES InlinePtx.cpp)
