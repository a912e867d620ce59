#include "Devices.h"

#include "Interpreter/Interpreter.h"
#include "Runtime/HostDevice.h"
#include "Tile/IR/TileDialect.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"

namespace tritonc {
namespace {

class InterpreterDevice : public HostDevice {
public:
  explicit InterpreterDevice(const DeviceOptions &options) : options(options) {
    info.name = info.target = "interpreter";
    context.loadDialect<tile::TileDialect, mlir::arith::ArithDialect, mlir::func::FuncDialect,
                        mlir::math::MathDialect, mlir::scf::SCFDialect>();
  }

  llvm::Expected<std::unique_ptr<DeviceKernel>> load(llvm::StringRef image, const EntryPoint &,
                                                     LaunchFlags) override {
    auto module = mlir::parseSourceString<mlir::ModuleOp>(image, &context);
    if (!module)
      return llvm::createStringError("the interpreter cannot read the kernel");
    return makeKernel([this, module = std::move(module)](HostValues values) -> llvm::Error {
      // The slots of listed constants follow the kernel's own.
      values.arguments.resize(tile::kernelOf(*module).getNumArguments());
      if (mlir::failed(
              interpreter::run(*module, {values, buffers}, options.sources, options.diagnostics)))
        return llvm::make_error<KernelFault>("");
      return llvm::Error::success();
    });
  }

private:
  DeviceOptions options;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
};

class EmulatorDevice : public HostDevice {
public:
  EmulatorDevice(llvm::StringRef name, const emulator::InstructionSet &instructions,
                 const DeviceOptions &options)
      : instructions(instructions), options(options) {
    info.name = info.target = name;
    info.multiprocessors = emulator::multiprocessors;
  }

  llvm::Expected<std::unique_ptr<DeviceKernel>> load(llvm::StringRef image, const EntryPoint &entry,
                                                     LaunchFlags) override {
    auto module = llvm::parseBitcodeFile({image, entry.symbol}, context);
    if (!module)
      return module.takeError();
    return makeKernel(
        [this, entry, module = std::move(*module)](const HostValues &values) -> llvm::Error {
          emulator::Launch launch{.values = values,
                                  .buffers = buffers,
                                  .seed = options.seed,
                                  .allowsUnwritten = options.allowsUnwritten};
          if (llvm::Error fault = emulator::run(*module, entry, launch, instructions))
            return llvm::make_error<KernelFault>(llvm::toString(std::move(fault)));
          return llvm::Error::success();
        });
  }

private:
  const emulator::InstructionSet &instructions;
  DeviceOptions options;
  llvm::LLVMContext context;
};

} // namespace

std::unique_ptr<Device> createInterpreterDevice(const DeviceOptions &options) {
  return std::make_unique<InterpreterDevice>(options);
}

std::unique_ptr<Device> createEmulatorDevice(llvm::StringRef name,
                                             const emulator::InstructionSet &instructions,
                                             const DeviceOptions &options) {
  return std::make_unique<EmulatorDevice>(name, instructions, options);
}

} // namespace tritonc
