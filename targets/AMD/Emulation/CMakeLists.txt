tritonc_component(TritoncAMDEmulation
  SOURCES
    Accesses.cpp Arithmetic.cpp DirectLoads.cpp Instructions.cpp LaneExchange.cpp Matrix.cpp
    Mbarriers.cpp Runtime.cpp Tdm.cpp
  LINKS TritoncEmulator)
