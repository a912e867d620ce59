// Each module's assembly ends with YAML that describes its kernels to the runtime. A code object
// should have one such note, so the descriptions are merged into the last module's.

#include "AMD/CodeObject.h"

#include "Support/ImageMark.h"
#include "Support/Workspace.h"

#include "lld/Common/Driver.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/MC/MCAsmBackend.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace tritonc::amd {

static constexpr StringLiteral kMetadataStart = ".amdgpu_metadata\n";
static constexpr StringLiteral kMetadataEnd = ".end_amdgpu_metadata\n";

static Expected<std::string> assembleObject(const TargetMachine &machine, StringRef text) {
  std::string problems;
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(text, "kernel.amdgcn"), SMLoc());
  sources.setDiagHandler(
      [](const SMDiagnostic &problem, void *log) {
        raw_string_ostream stream(*static_cast<std::string *>(log));
        problem.print(nullptr, stream, /*ShowColors=*/false);
      },
      &problems);

  const llvm::Target &target = machine.getTarget();
  const MCSubtargetInfo &chip = *machine.getMCSubtargetInfo();
  const MCTargetOptions &options = machine.Options.MCOptions;
  MCContext context(machine.getTargetTriple(), machine.getMCAsmInfo(), machine.getMCRegisterInfo(),
                    &chip, &sources, &options);
  std::unique_ptr<MCObjectFileInfo> sections(target.createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());

  SmallString<0> object;
  raw_svector_ostream stream(object);
  std::unique_ptr<MCAsmBackend> backend(
      target.createMCAsmBackend(chip, *machine.getMCRegisterInfo(), options));
  std::unique_ptr<MCObjectWriter> writer = backend->createObjectWriter(stream);
  std::unique_ptr<MCCodeEmitter> encoder(
      target.createMCCodeEmitter(*machine.getMCInstrInfo(), context));
  std::unique_ptr<MCStreamer> streamer(
      target.createMCObjectStreamer(machine.getTargetTriple(), context, std::move(backend),
                                    std::move(writer), std::move(encoder), chip));
  std::unique_ptr<MCAsmParser> parser(
      createMCAsmParser(sources, context, *streamer, *machine.getMCAsmInfo()));
  std::unique_ptr<MCTargetAsmParser> instructions(
      target.createMCAsmParser(chip, *parser, *machine.getMCInstrInfo(), options));
  parser->setTargetParser(*instructions);
  if (parser->Run(/*NoInitialTextSection=*/false) || context.hadError())
    return createStringError("the assembler failed:\n" + StringRef(problems).rtrim());
  return object.str().str();
}

static Expected<std::string> link(const TargetMachine &machine, ArrayRef<std::string> texts) {
  Expected<Workspace> workspace = Workspace::create();
  if (!workspace)
    return workspace.takeError();
  std::vector<std::string> arguments = {
      "ld.lld",      "-shared", "--no-undefined",
      "--threads=1", "-o",      workspace->pathOf("kernels.hsaco")};
  // The objects, and to spare for tables and padding.
  size_t mostBytes = 64 << 10;
  for (auto [number, text] : enumerate(texts)) {
    Expected<std::string> object =
        assembleObject(machine, text + "\n.ident \"" + imageMark + "\"\n");
    if (!object)
      return object.takeError();
    std::string name = std::to_string(number) + ".o";
    if (Error error = workspace->write(name, *object))
      return error;
    arguments.push_back(workspace->pathOf(name));
    mostBytes += 2 * object->size();
  }
  // lld aborts if it cannot write its output.
  if (Error error = workspace->checkRoom(mostBytes))
    return error;
  std::string log;
  raw_string_ostream stream(log);
  auto words = map_to_vector(arguments, [](const std::string &word) { return word.c_str(); });
  std::scoped_lock lock(llvmRegistryMutex());
  if (lld::lldMain(words, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return createStringError("lld failed:\n" + StringRef(log).rtrim());
  return workspace->read("kernels.hsaco");
}

static msgpack::ArrayDocNode &kernelsOf(msgpack::Document &note) {
  return note.getRoot().getMap(/*Convert=*/true)["amdhsa.kernels"].getArray(/*Convert=*/true);
}

/// Adds the kernels that `yaml` describes to those of `merged`.
static bool mergeNote(msgpack::Document &merged, StringRef yaml, std::string &storage) {
  msgpack::Document note;
  if (!note.fromYAML(yaml.rtrim()) || kernelsOf(note).empty())
    return false;
  note.writeToBlob(storage);
  // The result says where an array's new elements go. Only the list of kernels grows.
  return merged.readFromBlob(storage, /*Multi=*/false,
                             [](msgpack::DocNode *into, msgpack::DocNode, msgpack::DocNode key) {
                               bool appends = key.isString() && key.getString() == "amdhsa.kernels";
                               return appends ? static_cast<int>(into->getArray().size()) : 0;
                             });
}

static ResourceUse resourcesOf(msgpack::MapDocNode &kernel) {
  return {.symbol = kernel[".name"].getString().str(),
          .registers = static_cast<unsigned>(kernel[".vgpr_count"].getUInt()),
          .spillBytes = static_cast<unsigned>(4 * kernel[".vgpr_spill_count"].getUInt()),
          .remarks = {}};
}

Expected<DeviceImage> makeCodeObject(const LlvmBackend &backend, ArrayRef<std::string> assemblies) {
  DeviceImage image;
  if (assemblies.empty())
    return image;
  std::vector<std::string> texts;
  // The merged note's strings point into these.
  std::deque<std::string> notes;
  msgpack::Document merged;
  for (StringRef assembly : assemblies) {
    auto [code, rest] = assembly.split(kMetadataStart);
    auto [yaml, trailer] = rest.split(kMetadataEnd);
    if (!mergeNote(merged, yaml, notes.emplace_back()))
      return createStringError("the assembly has no description of its kernels");
    image.assembly += assembly;
    texts.push_back((code + "\n" + trailer).str());
  }
  for (msgpack::DocNode &kernel : kernelsOf(merged))
    image.resources.push_back(resourcesOf(kernel.getMap()));
  raw_string_ostream last(texts.back());
  last << kMetadataStart;
  merged.toYAML(last);
  last << kMetadataEnd;
  if (Error error = link(backend.targetMachine(), texts).moveInto(image.binary))
    return error;
  return image;
}

} // namespace tritonc::amd
