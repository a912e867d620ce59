#ifndef TRITONC_DRIVER_RUNARGUMENTS_H
#define TRITONC_DRIVER_RUNARGUMENTS_H

#include "Options.h"

#include "Runtime/Npy.h"

namespace tritonc::driver {

/// A number, a truth value or None as Python or JSON writes it, a type, or else a string.
Constant parseValue(llvm::StringRef text);

/// Calls the session's one host function with the `--arg`, and writes the `--save`.
bool runHostFunction(Invocation &invocation, Session &session, Device &device,
                     const CodeGenerator &generator);

/// The `--arg` and `--save` of one launch, with their arrays on the device.
class RunArguments {
public:
  RunArguments(Invocation &invocation, const FunctionSpec &function, Device &device)
      : invocation(invocation), function(function), device(device) {}

  /// Reads and uploads them. Returns false after reporting every mistake.
  bool bind();
  /// Writes the arrays that `--save` names.
  llvm::Error save();
  /// The bytes from an address to the end of the array that it is in, if it is in one.
  std::optional<uint64_t> findRoom(uint64_t address) const;

  HostValues values;

private:
  struct Buffer {
    NpyArray array;
    uint64_t address = 0;
  };
  /// A pointer into another argument's array, as in `--arg y=x+64`.
  struct Alias {
    const StubParameter *parameter;
    std::string name, owner;
    uint64_t elements = 0;
  };

  const StubParameter *findParameter(llvm::StringRef name) const;
  const StubParameter *findNamed(llvm::StringRef name) const;
  Buffer *findBuffer(llvm::StringRef name);
  bool isScratch(const StubParameter &parameter) const;
  llvm::Error bindText(llvm::StringRef name, llvm::StringRef text);
  llvm::Error bindArray(const StubParameter &parameter, llvm::StringRef name, llvm::StringRef path);
  llvm::Error bindAlias(const Alias &alias);
  llvm::Error bindConstant(const StubParameter &parameter, const Constant &value);
  llvm::Error bindDescriptor(const RuntimeParameter &descriptor);
  llvm::Error bindRest();

  Invocation &invocation;
  const FunctionSpec &function;
  Device &device;
  /// Under the names that the user gave.
  std::map<std::string, Buffer, std::less<>> buffers;
  std::vector<Alias> aliases;
  std::vector<bool> isBound;
};

} // namespace tritonc::driver

#endif
