tritonc_component(TritoncAMDEmulation
  SOURCES Accesses.cpp Arithmetic.cpp Instructions.cpp LaneExchange.cpp Matrix.cpp Runtime.cpp
  LINKS TritoncEmulator)
