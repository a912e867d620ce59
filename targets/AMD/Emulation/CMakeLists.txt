tritonc_component(TritoncAMDEmulation
  SOURCES
    Accesses.cpp Arithmetic.cpp Assembly.cpp DirectLoads.cpp Instructions.cpp LaneExchange.cpp
    LaneStatements.cpp Matrix.cpp Mbarriers.cpp Runtime.cpp Tdm.cpp WaveStatements.cpp
  LINKS TritoncEmulator)
