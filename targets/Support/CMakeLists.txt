tritonc_component(TritoncTargetSupport SOURCES BitcodeLibrary.cpp LlvmBackend.cpp Workspace.cpp)
