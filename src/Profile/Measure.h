#ifndef TRITONC_PROFILE_MEASURE_H
#define TRITONC_PROFILE_MEASURE_H

#include "Autotune/Autotune.h"
#include "Profile/Recording.h"
#include "Profile/RecordingDevice.h"
#include "TileGPU/Transforms/PlaceMarks.h"

namespace tritonc::profile {

/// Records what a build would ship on each problem of the session's kernels and host functions, as
/// `bench` runs it: from restored inputs and a cold cache. It forks, as "Autotune.h" describes.
std::optional<std::vector<Recording>> measure(Session &session,
                                              const autotune::TuneOptions &options,
                                              tilegpu::Marking marking, Sampling sampling,
                                              DiagnosticEngine &diagnostics);

} // namespace tritonc::profile

#endif
