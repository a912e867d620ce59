tritonc_component(TritoncProfile PCH mlir
  SOURCES ChromeTrace.cpp Instrument.cpp Measure.cpp Recording.cpp RecordingDevice.cpp Table.cpp
    Timeline.cpp
  LINKS TritoncAutotune TritoncBuild TritoncRuntime)
