// `tritonc profile`: of a source's problems, or of the recording that a program has saved.

#include "Options.h"

#include "Build/OutputFiles.h"
#include "Profile/Measure.h"
#include "Profile/Views.h"

#include <fmt/format.h>

namespace tritonc::driver {

using profile::Recording;

static std::optional<std::vector<Recording>> obtain(Invocation &invocation) {
  Options &options = invocation.options;
  const std::string &path = options.session.source;
  if (std::optional<std::string> bytes = readRegularFile(path);
      bytes && profile::isRecording(*bytes)) {
    std::optional<Recording> recording = profile::decode(*bytes);
    if (!recording) {
      invocation.diagnostics.error("the recording `" + path + "` is damaged or cut short");
      return std::nullopt;
    }
    recording->title = path;
    return std::vector{std::move(*recording)};
  }
  options.session.cacheFolder.clear();
  std::unique_ptr<Session> session = invocation.openSession();
  if (!session)
    return std::nullopt;
  profile::Sampling sampling;
  return profile::measure(*session, options.tune, options.profile.marking,
                          {options.profile.blocks.value_or(sampling.blocks),
                           options.profile.records.value_or(sampling.records)},
                          invocation.diagnostics);
}

static void warnOfLosses(const Recording &recording, DiagnosticEngine &diagnostics) {
  for (const profile::Launch &launch : recording.launches) {
    uint32_t needed = 0;
    for (const profile::Track &track : launch.tracks)
      needed = std::max(needed, track.records);
    if (needed > launch.capacity)
      diagnostics.warning(fmt::format(
          "the buffer of `{}` is full: a warp has room for {} records and needs {}, so its figures "
          "cover only the start; raise --records",
          launch.getName(), launch.capacity, needed));
  }
  if (recording.missedLaunches)
    diagnostics.warning(fmt::format("{} launches are not in the recording: they failed, ran on "
                                    "another device, or found its memory full",
                                    recording.missedLaunches));
}

bool showProfile(Invocation &invocation) {
  std::optional<std::vector<Recording>> recordings = obtain(invocation);
  if (!recordings)
    return false;
  for (auto [number, recording] : llvm::enumerate(*recordings)) {
    warnOfLosses(recording, invocation.diagnostics);
    llvm::outs() << (number ? "\n" : "");
    profile::printTables(recording, llvm::outs());
    llvm::outs().flush();
  }
  const ProfileOptions &options = invocation.options.profile;
  OutputFiles files;
  if (!options.trace.empty())
    files.add(options.trace, profile::writeChromeTrace(*recordings), profile::isChromeTrace);
  if (!options.svg.empty())
    files.add(options.svg, profile::drawTimeline(*recordings), profile::isTimeline);
  return invocation.succeeded(files.commit(invocation.sources.getLoadedPaths()));
}

} // namespace tritonc::driver
