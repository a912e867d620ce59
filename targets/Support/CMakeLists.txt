tritonc_component(TritoncTargetSupport
  SOURCES BitcodeLibrary.cpp LlvmBackend.cpp ToolProcess.cpp Workspace.cpp)
