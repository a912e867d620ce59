#ifndef TRITONC_TESTS_EMULATOR_TESTKERNEL_H
#define TRITONC_TESTS_EMULATOR_TESTKERNEL_H

#include "NVIDIA/Emulation/Instructions.h"

#include "llvm/ADT/StringRef.h"

namespace tritonc::test {

/// A kernel written as lines of LLVM IR, one instruction to a line, which are also its source
/// lines. It has the buffers `%in` and `%out`, the tensor maps `%inMap` and `%outMap` if any are
/// given, the thread and block numbers `%tid` and `%block`, and shared memory at `@shared`, whose
/// address is
/// `%base`. A line such as `ptx "bar.sync 0;" ""()` is inline assembly with no result.
class TestKernel {
public:
  explicit TestKernel(std::string body) : body(std::move(body)) {}

  /// The same kernel with the one line that contains `text` left blank.
  TestKernel without(llvm::StringRef text) const;
  TestKernel replacing(llvm::StringRef text, llvm::StringRef replacement) const;
  /// How a report starts for the line that contains `text`.
  std::string at(llvm::StringRef text) const;
  /// The report, which is empty if the run is clean.
  std::string run(uint64_t seed = 0);

  std::vector<uint32_t> in = std::vector<uint32_t>(256);
  std::vector<uint32_t> out = std::vector<uint32_t>(256);
  std::vector<TensorMap> maps;
  /// In place of `maps`. Their bases become `%in` and `%out`.
  std::vector<emulator::BoundTensorMap> boundMaps;
  unsigned threads = 64;
  unsigned blocks = 1;
  unsigned clusterBlocks = 1;
  unsigned sharedBytes = 1024;
  std::string printed;
  const emulator::InstructionSet *instructions = &nvidia::emulatedInstructions();

private:
  std::string body;
};

} // namespace tritonc::test

#endif
