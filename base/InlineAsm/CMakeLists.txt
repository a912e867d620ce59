tritonc_component(TritoncInlineAsm
  SOURCES FloatInstructions.cpp IntegerInstructions.cpp MoveInstructions.cpp Parser.cpp Program.cpp
    Statement.cpp)
