tritonc_component(TritoncConfig PCH mlir
  SOURCES ConfigFile.cpp Heuristics.cpp HostExprParser.cpp Json.cpp ResolveFunctions.cpp
    Specialize.cpp TuningSpace.cpp
  LINKS TritoncDiagnostics TritoncFrontend TritoncPlan TritoncSyntax)
