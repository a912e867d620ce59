#include "Options.h"

#include <fmt/format.h>

namespace tritonc::driver {
namespace {

void printEntry(const CompiledEntry &compiled, const Image &image,
                const std::vector<std::string> &names, llvm::raw_ostream &os) {
  const EntryPoint &entry = compiled.entry;
  os << fmt::format("  {} ({})\n", entry.symbol, entry.label);
  os << "    when: " << (entry.guard == 1 ? "always" : entry.guard.str(names)) << "\n";
  std::vector<std::string> notes = compiled.notes;
  for (const ResourceUse &use : image.resources) {
    if (use.symbol != entry.symbol)
      continue;
    os << fmt::format("    {} threads, {} registers, {} bytes of spills, {} bytes of shared memory",
                      entry.blockThreads, use.registers, use.spillBytes, entry.sharedBytes);
    if (entry.clusterBlocks > 1)
      os << ", clusters of " << entry.clusterBlocks;
    os << "\n";
    llvm::append_range(notes, use.remarks);
  }
  for (const std::string &note : notes)
    os << "    - " << note << "\n";
}

} // namespace

void printReport(const Build &build, llvm::raw_ostream &os) {
  for (auto [number, function] : llvm::enumerate(build.plan.functions)) {
    std::vector<std::string> names = getSlotNames(function.parameters);
    for (auto [target, built, cases] :
         llvm::zip(build.plan.targets, build.targets, function.cases)) {
      for (auto [launchCase, kernel] : llvm::zip(cases, built.kernels[number])) {
        const auto &launch = std::get<LaunchStep>(launchCase.steps.back());
        TuningConfig config{launch.constants, launch.numWarps, launch.numStages};
        os << fmt::format("{} on {}: {}\n", function.name, target.name, config.str());
        if (launchCase.condition != 1)
          os << "  only if: " << launchCase.condition.str(names) << "\n";
        for (const CompiledEntry &entry : kernel.entries)
          printEntry(entry, built.image, names, os);
      }
    }
  }
}

} // namespace tritonc::driver
