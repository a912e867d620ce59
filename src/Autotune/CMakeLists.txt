tritonc_component(TritoncAutotune PCH mlir
  SOURCES
    Bench.cpp ChildProcess.cpp CompilePool.cpp DeviceWorker.cpp Dispatch.cpp Elements.cpp
    HostProblem.cpp HostRunner.cpp HostTune.cpp Journal.cpp Plot.cpp Problem.cpp SearchModel.cpp Sweep.cpp Terminal.cpp Tune.cpp TunedFile.cpp
    Workbench.cpp
  LINKS TritoncBuild TritoncNumerics TritoncRuntime
)
