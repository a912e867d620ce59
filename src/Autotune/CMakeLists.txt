tritonc_component(TritoncAutotune PCH mlir
  SOURCES
    Bench.cpp ChildProcess.cpp CompilePool.cpp DeviceWorker.cpp Dispatch.cpp Elements.cpp
    HostCall.cpp HostProblem.cpp HostRunner.cpp HostTune.cpp HostWorkbench.cpp Journal.cpp
    KernelWorkbench.cpp Plot.cpp Problem.cpp SearchModel.cpp Sweep.cpp Terminal.cpp Tune.cpp
    TunedFile.cpp Workbench.cpp
  LINKS TritoncBuild TritoncNumerics TritoncRuntime
)
