// `tritonc tune`, `bench` and `merge`.

#include "Options.h"

namespace tritonc::driver {

bool tune(Invocation &invocation) {
  const Options &options = invocation.options;
  std::unique_ptr<Session> session = invocation.openSession();
  if (session && !options.attached.empty())
    return autotune::tuneAttached(*session, options.tune, options.attached, invocation.diagnostics);
  return session && autotune::tune(*session, options.tune, invocation.diagnostics);
}

bool bench(Invocation &invocation) {
  const Options &options = invocation.options;
  std::unique_ptr<Session> session = invocation.openSession();
  return session && autotune::bench(*session, options.tune, options.bench, invocation.diagnostics);
}

bool merge(Invocation &invocation) {
  const Options &options = invocation.options;
  std::string output = options.tune.tunedFile;
  if (auto [stem, rest] = llvm::StringRef(options.files.front()).rsplit(".tuned.");
      output.empty() && !rest.empty())
    output = (stem + ".tuned.json").str();
  if (output.empty()) {
    invocation.diagnostics.error("name the file to merge into with --tuned-file");
    return false;
  }
  return autotune::merge(options.files, output, invocation.sources, invocation.diagnostics);
}

} // namespace tritonc::driver
