// Feeds files to the reader of NumPy arrays. What it accepts must survive being written and read.

#include "Runtime/Npy.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"

using namespace tritonc;

static llvm::Expected<NpyArray> readBytes(llvm::StringRef bytes) {
  int descriptor = 0;
  llvm::SmallString<64> path;
  if (std::error_code error = llvm::sys::fs::createTemporaryFile("fuzz", "npy", descriptor, path))
    return llvm::errorCodeToError(error);
  llvm::FileRemover remover(path);
  llvm::raw_fd_ostream(descriptor, /*shouldClose=*/true) << bytes;
  return NpyArray::read(path);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::optional<NpyArray> array =
      llvm::expectedToOptional(readBytes({reinterpret_cast<const char *>(data), size}));
  if (!array)
    return 0;
  llvm::consumeError(array->checkHolds(DType::Fp32));
  std::optional<NpyArray> again = llvm::expectedToOptional(readBytes(array->serialize()));
  if (!again || again->shape != array->shape || again->data != array->data)
    __builtin_trap();
  return 0;
}
