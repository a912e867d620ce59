#ifndef TRITONC_RUNTIME_NPY_H
#define TRITONC_RUNTIME_NPY_H

#include "Plan/DType.h"

#include "llvm/Support/Error.h"

#include <vector>

namespace tritonc {

/// An array in NumPy's file format.
struct NpyArray {
  /// NumPy's code for the elements, as in "<f4".
  std::string type;
  std::vector<uint64_t> shape;
  /// The file's order, which NumPy calls Fortran's.
  bool isColumnMajor = false;
  /// Row-major and little-endian, however the file holds it.
  std::string data;

  static bool isNpyFile(llvm::StringRef bytes);
  static llvm::Expected<NpyArray> read(llvm::StringRef path);
  /// The bytes of a file.
  std::string serialize() const;

  /// An error unless the array can hold elements of this type. bf16 and fp8 are bit patterns in
  /// integers, and an integer's sign does not matter.
  llvm::Error checkHolds(DType element) const;
};

} // namespace tritonc

#endif
