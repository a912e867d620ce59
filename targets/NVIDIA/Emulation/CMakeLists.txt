tritonc_component(TritoncNVIDIAEmulation
  SOURCES Accesses.cpp Barriers.cpp Copies.cpp Instructions.cpp Intrinsics.cpp Mbarriers.cpp Mma.cpp
    ScaledMma.cpp Special.cpp State.cpp WarpExchange.cpp Wgmma.cpp
  LINKS TritoncEmulator TritoncInlineAsm)
