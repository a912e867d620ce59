tritonc_component(TritoncEmulator
  SOURCES AdaptToHost.cpp Emulator.cpp Fiber.cpp GlobalMemory.cpp HostKernel.cpp Instrument.cpp Machine.cpp Matrix.cpp
    Memory.cpp Ordering.cpp PlaceSharedMemory.cpp Print.cpp Releases.cpp Report.cpp Scheduler.cpp SharedMemory.cpp
  LINKS TritoncNumerics TritoncPlan)
