tritonc_component(TritoncDriver PCH mlir
  SOURCES Batch.cpp CExpressions.cpp Check.cpp CommandLine.cpp Compile.cpp Depfile.cpp
    Driver.cpp EarlierOutputs.cpp NativeTargets.cpp Profile.cpp Report.cpp Run.cpp RunArguments.cpp
    RunHost.cpp Serve.cpp Tune.cpp
  LINKS CLI11::CLI11 TritoncAutotune TritoncBuild TritoncHeaderGen TritoncLanguageServer
    TritoncProfile TritoncRuntime TritoncSanitize)
set_property(SOURCE CommandLine.cpp
  PROPERTY COMPILE_DEFINITIONS TRITONC_VERSION="${PROJECT_VERSION}")
