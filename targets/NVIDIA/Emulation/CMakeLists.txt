tritonc_component(TritoncNVIDIAEmulation
  SOURCES Accesses.cpp Barriers.cpp Copies.cpp Instructions.cpp Intrinsics.cpp LaunchControl.cpp
    MatrixDescriptor.cpp Mbarriers.cpp Mma.cpp ScaledMma.cpp Special.cpp State.cpp Tcgen05.cpp Tcgen05Mma.cpp
    Tcgen05Transfers.cpp TensorBox.cpp TensorCopies.cpp TensorMemory.cpp WarpExchange.cpp Wgmma.cpp
  LINKS TritoncEmulator TritoncInlineAsm)
