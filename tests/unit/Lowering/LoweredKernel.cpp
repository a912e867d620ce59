#include "LoweredKernel.h"

#include "NVIDIA/Emulation/Instructions.h"
#include "NVIDIA/NvidiaTarget.h"
#include "TileGPU/IR/TileGPUDialect.h"
#include "TileGPU/Lowering/Scratch.h"

#include "mlir/Parser/Parser.h"
#include "llvm/IR/Module.h"

#include <catch2/catch.hpp>
#include <fmt/ranges.h>

namespace tritonc::test {

std::string TileType::text(const std::string &element) const {
  return fmt::format("tensor<{}x{}, #tilegpu.layout<lanes [{}] warps [{}]>>", fmt::join(shape, "x"),
                     element, fmt::join(layout.lanes.columns(), ", "),
                     fmt::join(layout.warps.columns(), ", "));
}

static std::string accessOf(const TileType &type) {
  return fmt::format("{{tilegpu.access = #tilegpu.access<axis = {0}, contiguous = {1}, "
                     "aligned = {1}, maskRun = {1}>}}",
                     type.shape.size() - 1, type.shape.back());
}

/// Gives the name of the pointers to the buffer's elements.
std::string LoweredKernel::addBuffer(const TileType &type, bool isOutput) {
  std::string name = fmt::format("%buffer{}", buffers.size());
  std::string pointer = fmt::format("!tile.ptr<{}>", type.element());
  parameters.push_back(name + ": " + pointer);
  buffers.push_back({type.bits / 8, std::vector<uint8_t>(type.size() * type.bits / 8), isOutput});
  TileType flat{{static_cast<int64_t>(type.size())}, type.layout};
  add(fmt::format(R"({0}_flat = tile.range 0 : {1}
                     {0}_index = tile.reshape {0}_flat : ({1}) -> {2}
                     {0}_base = tile.splat {0} : ({3}) -> {4}
                     {0}_all = tile.addptr {0}_base, {0}_index : ({4}, {2}) -> {4})",
                  name, flat.text(), type.text("i32"), pointer, type.text(pointer)));
  return name + "_all";
}

void LoweredKernel::load(const std::string &name, const TileType &type, const Elements &elements) {
  add(fmt::format("{} = tile.load {} {} from {} -> {}", name, addBuffer(type, false),
                  accessOf(type), type.text("!tile.ptr<" + type.element() + ">"), type.text()));
  Buffer &buffer = buffers.back();
  for (auto [index, element] : llvm::enumerate(elements))
    std::memcpy(&buffer.bytes[index * buffer.elementBytes], &element, buffer.elementBytes);
}

void LoweredKernel::store(const std::string &name, const TileType &type) {
  add(fmt::format("tile.store {}, {} {} : {}, {}", addBuffer(type, true), name, accessOf(type),
                  type.text("!tile.ptr<" + type.element() + ">"), type.text()));
}

/// Gives each op its own scratch, so that no barrier is needed between them.
static unsigned allocateScratch(mlir::ModuleOp module) {
  unsigned used = 0;
  module.walk([&](mlir::Operation *op) {
    if (unsigned bytes = tilegpu::scratchBytes(op)) {
      tilegpu::placeScratch(op, used);
      used += llvm::alignTo(bytes, 128);
    }
  });
  return used;
}

std::vector<LoweredKernel::Elements> LoweredKernel::run() {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  const Target &target = *nvidia::findTarget(chip);
  context.getOrLoadDialect<tilegpu::TileGPUDialect>()->addChip(target.chip());
  auto source = mlir::parseSourceString<mlir::ModuleOp>(
      fmt::format("func.func @kernel({}) attributes {{tilegpu.chip = \"{}\", "
                  "tilegpu.launch = #tilegpu.launch<warps = {}>}} {{\n{}return\n}}",
                  fmt::join(parameters, ", "), target.chip().name.str(), warps, body),
      &context);
  REQUIRE(source);

  EntryPoint entry;
  entry.symbol = "kernel";
  entry.blockThreads = warps * target.chip().warpSize;
  entry.sharedBytes = allocateScratch(*source);
  emulator::Launch launch;
  for (auto [number, buffer] : llvm::enumerate(buffers)) {
    entry.parameters.emplace_back(ForwardedArgument{static_cast<unsigned>(number)});
    launch.values.arguments.push_back(reinterpret_cast<int64_t>(buffer.bytes.data()));
    launch.buffers.push_back({parameters[number], buffer.bytes.data(), buffer.bytes.size()});
  }
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> module;
  REQUIRE(toString(target.lower(*source, llvmContext, {}).moveInto(module)).empty());
  std::string fault =
      toString(emulator::run(*module, entry, launch, nvidia::emulatedInstructions()));
  INFO(fault);
  REQUIRE(fault.empty());

  std::vector<Elements> outputs;
  for (const Buffer &buffer : buffers) {
    if (!buffer.isOutput)
      continue;
    Elements &elements = outputs.emplace_back(buffer.bytes.size() / buffer.elementBytes);
    for (auto [index, element] : llvm::enumerate(elements))
      std::memcpy(&element, &buffer.bytes[index * buffer.elementBytes], buffer.elementBytes);
  }
  return outputs;
}

} // namespace tritonc::test
