#include "TestKernel.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

#include <fmt/format.h>

#include <stdexcept>

using llvm::StringRef;

namespace tritonc::test {

constexpr unsigned prologueInstructions = 3;
constexpr const char *frame = R"(
@shared = external addrspace(3) global [0 x i8], align 1024
@text = private constant [12 x i8] c"%u: %.1f%%\0A\00"
declare i32 @vprintf(ptr, ptr)
declare void @__assertfail(ptr, ptr, i32, ptr, i64)
define void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out{}) {{
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %base = ptrtoint ptr addrspace(3) @shared to i32
{}
  ret void
}})";

static size_t findOnce(StringRef body, StringRef text) {
  if (body.count(text) != 1)
    throw std::logic_error("the kernel must have exactly one '" + text.str() + "'");
  return body.find(text);
}

TestKernel TestKernel::without(StringRef text) const {
  TestKernel copy = *this;
  size_t position = findOnce(body, text), start = body.rfind('\n', position) + 1;
  copy.body.erase(start, body.find('\n', position) - start);
  return copy;
}

TestKernel TestKernel::replacing(StringRef text, StringRef replacement) const {
  TestKernel copy = *this;
  copy.body.replace(findOnce(body, text), text.size(), replacement);
  return copy;
}

std::string TestKernel::at(StringRef text) const {
  return fmt::format("test.tri:{}:1: ",
                     StringRef(body).take_front(findOnce(body, text)).count('\n') + 1);
}

static void attachLines(llvm::Function &kernel, llvm::ArrayRef<unsigned> lines) {
  llvm::DIBuilder builder(*kernel.getParent());
  llvm::DIFile *file = builder.createFile("test.tri", "");
  builder.createCompileUnit(llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C), file, "", false, "",
                            0);
  kernel.setSubprogram(builder.createFunction(
      file, "kernel", "", file, 1, builder.createSubroutineType(builder.getOrCreateTypeArray({})),
      1, llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
  for (auto [instruction, line] : llvm::zip(llvm::instructions(kernel), lines))
    instruction.setDebugLoc(
        llvm::DILocation::get(kernel.getContext(), line, 1, kernel.getSubprogram()));
  builder.finalize();
  kernel.getParent()->addModuleFlag(llvm::Module::Warning, "Debug Info Version",
                                    llvm::DEBUG_METADATA_VERSION);
}

std::string TestKernel::run(uint64_t seed) {
  std::string code;
  std::vector<unsigned> lines(prologueInstructions);
  unsigned number = 0;
  for (StringRef line : llvm::split(body, '\n')) {
    ++number;
    line = line.trim();
    if (!line.empty() && !line.ends_with(":"))
      lines.push_back(number);
    if (line.consume_front("ptx ")) {
      auto [text, rest] = line.split("\" \"");
      code += ("call void asm sideeffect " + text + "\", \"" + rest + "\n").str();
    } else {
      code += line.str() + "\n";
    }
  }
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  auto module = llvm::parseAssemblyString(
      fmt::format(fmt::runtime(frame),
                  maps.empty() && boundMaps.empty() ? "" : ", ptr %inMap, ptr %outMap", code),
      problem, context);
  if (!module)
    throw std::logic_error((problem.getMessage() + " in " + problem.getLineContents()).str());
  attachLines(*module->getFunction("kernel"), lines);

  EntryPoint entry{.symbol = "kernel",
                   .parameters = {ForwardedArgument{0}, ForwardedArgument{1}},
                   .blockThreads = threads,
                   .clusterBlocks = clusterBlocks,
                   .sharedBytes = sharedBytes};
  llvm::append_range(entry.parameters, maps);
  llvm::raw_string_ostream output(printed);
  emulator::Launch launch{
      .values = {.arguments = {reinterpret_cast<int64_t>(in.data()),
                               reinterpret_cast<int64_t>(out.data())},
                 .grid = {blocks, 1, 1}},
      .buffers = {{"in", in.data(), 4 * in.size()}, {"out", out.data(), 4 * out.size()}},
      .tensorMaps = boundMaps,
      .seed = seed,
      .output = &output};
  for (auto [map, buffer] : llvm::zip(launch.tensorMaps, launch.buffers)) {
    map.base = reinterpret_cast<uint64_t>(buffer.data);
    entry.parameters.emplace_back(
        ForwardedArgument{static_cast<unsigned>(entry.parameters.size())});
    launch.values.arguments.push_back(reinterpret_cast<int64_t>(&map));
  }
  return llvm::toString(emulator::run(*module, entry, launch, *instructions));
}

} // namespace tritonc::test
