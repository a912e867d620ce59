tritonc_component(TritoncInterpreter PCH mlir
  SOURCES Combining.cpp ControlFlow.cpp Debugging.cpp Elementwise.cpp InlineAsm.cpp Interpreter.cpp
          Memory.cpp Shapes.cpp Translator.cpp
  LINKS TritoncInlineAsm TritoncMLIRDiagnostics TritoncNumerics TritoncTileAnalysis TritoncTileIR)
