tritonc_component(TritoncConfig PCH mlir
  SOURCES ConfigFile.cpp Heuristics.cpp HostEntry.cpp HostSignature.cpp Json.cpp LaunchScopes.cpp ResolveFunctions.cpp
    Specialize.cpp TuningHooks.cpp TuningSpace.cpp
  LINKS TritoncDiagnostics TritoncFrontend TritoncPlan)
