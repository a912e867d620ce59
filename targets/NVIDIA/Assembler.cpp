#include "NVIDIA/Assembler.h"

#include "NVIDIA/NvidiaTarget.h"
#include "NVIDIA/Portability.h"
#include "NVIDIA/Toolkit.h"
#include "Support/ImageMark.h"
#include "Support/Workspace.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Regex.h"

#include <fmt/format.h>

using namespace llvm;

namespace tritonc::nvidia {

/// Keeps one header, and renumbers the source files of each module to follow the earlier ones.
static std::string joinModules(ArrayRef<std::string> modules) {
  std::string joined;
  unsigned earlierFiles = 0;
  for (StringRef module : modules) {
    if (!joined.empty())
      module = module.split(".address_size 64").second;
    unsigned files = 0;
    for (StringRef line : split(module, '\n')) {
      auto [directive, rest] = getToken(line);
      unsigned file = 0;
      rest = rest.ltrim();
      if ((directive == ".file" || directive == ".loc") && !rest.consumeInteger(10, file)) {
        files = std::max(files, file);
        // Unless it is given a time and a size, ptxas records those of the file that it finds.
        joined += fmt::format("\t{}\t{}{}{}\n", directive.str(), earlierFiles + file, rest.str(),
                              directive == ".file" ? ", 1, 1" : "");
      } else if (directive != ".section") {
        joined.append(line).push_back('\n');
      }
    }
    earlierFiles += files;
  }
  return joined;
}

/// Reads what `ptxas -v` printed. A remark names its function, and may come before its statistics.
static std::vector<ResourceUse> parseResources(StringRef log) {
  static const Regex entry("Compiling entry function '([^']+)'");
  static const Regex spills("([0-9]+) bytes spill stores");
  static const Regex registers("Used ([0-9]+) registers");
  std::vector<ResourceUse> uses;
  SmallVector<StringRef> remarks, groups;
  for (StringRef line : split(log, '\n')) {
    if (line.contains("Potential Performance Loss") || line.contains("is injected") ||
        line.contains("warning"))
      remarks.push_back(line.split(": ").second);
    else if (entry.match(line, &groups))
      uses.emplace_back().symbol = groups[1];
    else if (!uses.empty() && spills.match(line, &groups))
      uses.back().spillBytes += std::stoul(groups[1].str());
    else if (!uses.empty() && registers.match(line, &groups))
      uses.back().registers = std::stoul(groups[1].str());
  }
  for (ResourceUse &use : uses)
    for (StringRef remark : remarks)
      if (remark.contains("'" + use.symbol + "'") || !remark.contains("function"))
        use.remarks.push_back(remark.str());
  return uses;
}

/// An older ptxas refuses a PTX version that it does not know, and names its own. The code seldom
/// needs the newer one, so this declares that instead. Returns false for any other failure.
static bool adoptVersion(std::string &ptx, StringRef failure) {
  SmallVector<StringRef> groups;
  if (!Regex("Unsupported .version.*current version is '([0-9.]+)'").match(failure, &groups))
    return false;
  std::string adopted = Regex("\\.version [0-9.]+").sub(".version " + groups[1].str(), ptx);
  return std::exchange(ptx, adopted) != adopted;
}

/// Left to itself, ptxas may answer a kernel that is short of registers by giving it the fewest,
/// and spilling ten times as much. This tells it that one block at a time is enough for such a
/// kernel.
static bool allowMoreRegisters(std::string &ptx, const Chip &chip, const ResourceUse &use) {
  constexpr unsigned kHarmlessSpillBytes = 128;
  static const Regex bounds("^\\.reqntid ([0-9]+)[0-9, ]*\n\\{");
  size_t at = ptx.find(".reqntid", ptx.find(".entry " + use.symbol + "("));
  SmallVector<StringRef> groups;
  if (use.spillBytes <= kHarmlessSpillBytes || at == std::string::npos ||
      !bounds.match(StringRef(ptx).substr(at), &groups))
    return false;
  unsigned share = chip.registersPerMultiprocessor / std::stoul(groups[1].str());
  if (use.registers >= llvm::alignDown(std::min(share, chip.maxRegistersPerThread), 8))
    return false;
  ptx.insert(at + groups[0].size() - 1, ".minnctapersm 1\n");
  return true;
}

/// The tables of sections and of segments are at a cubin's end.
static bool isWholeCubin(StringRef bytes) {
  ELF::Elf64_Ehdr header;
  if (bytes.size() < sizeof header)
    return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return bytes.size() >= header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize &&
         bytes.size() >= header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize;
}

/// Its header ends with the size of the rest.
static bool isWholeFatbin(StringRef bytes) {
  constexpr size_t headerBytes = 16;
  return bytes.size() >= headerBytes &&
         bytes.size() - headerBytes >= support::endian::read64le(bytes.data() + 8);
}

/// Assembles for the architecture that `ptx` declares.
static Expected<DeviceImage> runPtxas(const Chip &chip, std::string ptx,
                                      const CodegenOptions &options) {
  Expected<std::string> ptxas = findTool("ptxas", options);
  if (!ptxas)
    return ptxas.takeError();
  Expected<Workspace> workspace = Workspace::create();
  if (!workspace)
    return workspace.takeError();

  DeviceImage image{&chip, std::move(ptx), {}, {}};
  std::vector<std::string> arguments = {
      "-v", "--gpu-name=" + architectureOf(chip, reachOf(image.assembly)),
      workspace->pathOf("kernels.ptx"), "-o", workspace->pathOf("kernels.cubin")};
  // The count of threads does not change the code, but the cubin records this flag, so it is fixed.
  if (StringRef(image.assembly).count(".entry ") > 1)
    arguments.emplace_back("--split-compile=0");
  if (options.lineInfo)
    arguments.emplace_back("-lineinfo");
  std::string log;
  while (true) {
    if (Error error = workspace->write("kernels.ptx", image.assembly))
      return error;
    Error error = workspace->run(*ptxas, arguments, chip.name).moveInto(log);
    if (error) {
      if (std::string failure = toString(std::move(error)); !adoptVersion(image.assembly, failure))
        return createStringError(failure);
      continue;
    }
    image.resources = parseResources(log);
    bool again = false;
    for (const ResourceUse &use : image.resources)
      again |= allowMoreRegisters(image.assembly, chip, use);
    if (!again)
      break;
  }
  if (Error error = workspace->read("kernels.cubin").moveInto(image.binary))
    return error;
  if (!isWholeCubin(image.binary))
    return workspace->reportCutShort("kernels.cubin");
  return image;
}

/// ptxas has the last word, since a kernel's own assembly may hold any instruction. Those of the
/// lowerings are known, which saves the runs that would fail.
Expected<DeviceImage> assemblePtx(const Chip &chip, ArrayRef<std::string> modules,
                                  const CodegenOptions &options) {
  std::string ptx = joinModules(modules);
  SmallVector<Reach, 3> reaches = reachesOf(chip);
  ArrayRef<Reach> left = reaches;
  auto isUsed = [&](StringRef name) { return StringRef(ptx).contains(name); };
  if (left.size() > 1 &&
      any_of(std::array{"wgmma.", "setmaxnreg.", ".multicast::", ".block_scale.", "tcgen05."},
             isUsed))
    left = left.drop_front();
  for (Reach reach : left.drop_back()) {
    Expected<DeviceImage> image = runPtxas(chip, withReach(ptx, chip, reach), options);
    if (image)
      return image;
    std::string failure = toString(image.takeError());
    if (!Regex("\\.target|gpu-name").match(failure))
      return createStringError(failure);
  }
  return runPtxas(chip, withReach(ptx, chip, left.back()), options);
}

/// The driver would give a family's cubin to a device for which the manifest names an earlier
/// target. Such an image is assembled again, for its own chip alone.
static Error confineFamilies(MutableArrayRef<DeviceImage> images, const CodegenOptions &options) {
  for (DeviceImage &image : images) {
    const Chip &chip = *image.chip;
    auto competes = [&](const DeviceImage &other) {
      return computeCapability(*other.chip) < computeCapability(chip) &&
             servesLaterChips(other, images);
    };
    if (reachOf(image.assembly) == Reach::Family && any_of(images, competes))
      if (Error error = runPtxas(chip, withReach(image.assembly, chip, Reach::OwnChip), options)
                            .moveInto(image))
        return error;
  }
  return Error::success();
}

Expected<std::string> makeFatbin(ArrayRef<DeviceImage> given, const CodegenOptions &options,
                                 FatbinOptions packing) {
  std::vector<DeviceImage> images = given;
  if (Error error = confineFamilies(images, options))
    return error;
  Expected<std::string> fatbinary = findTool("fatbinary", options);
  if (!fatbinary)
    return fatbinary.takeError();
  Expected<Workspace> workspace = Workspace::create();
  if (!workspace)
    return workspace.takeError();

  std::vector<std::string> arguments = {"--64", std::string("--ident=") + imageMark,
                                        "--create=" + workspace->pathOf("kernels.fatbin")};
  if (packing.compresses)
    arguments.emplace_back("--compress-all");
  auto add = [&](const std::string &kind, const std::string &architecture, StringRef contents) {
    std::string name = architecture + "." + kind;
    arguments.push_back(fmt::format("--image3=kind={},sm={},file={}", kind,
                                    architecture.substr(architecture.find('_') + 1),
                                    workspace->pathOf(name)));
    return workspace->write(name, contents);
  };
  for (const DeviceImage &image : images) {
    if (Error error =
            add("elf", architectureOf(*image.chip, reachOf(image.assembly)), image.binary))
      return error;
    if (packing.hasPtx && servesLaterChips(image, images))
      if (Error error = add("ptx", image.chip->name.str(), image.assembly))
        return error;
  }
  if (Error error = workspace->run(*fatbinary, arguments, "the fatbin").takeError())
    return error;
  Expected<std::string> fatbin = workspace->read("kernels.fatbin");
  if (fatbin && !isWholeFatbin(*fatbin))
    return workspace->reportCutShort("kernels.fatbin");
  return fatbin;
}

} // namespace tritonc::nvidia
