#ifndef TRITONC_AUTOTUNE_TERMINAL_H
#define TRITONC_AUTOTUNE_TERMINAL_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/raw_ostream.h"

#include <string>
#include <vector>

namespace tritonc::autotune {

/// Prints rows in aligned columns. `alignment` has an `l` or an `r` for each.
void printTable(llvm::raw_ostream &os, llvm::StringRef alignment,
                llvm::ArrayRef<std::vector<std::string>> rows);

/// A bar on standard error, if that is a terminal.
class ProgressBar {
public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar &) = delete;
  ~ProgressBar() { erase(); }

  void show(llvm::StringRef title, size_t done, size_t total);
  /// Makes room for other output.
  void erase();

private:
  bool isShown = false;
};

} // namespace tritonc::autotune

#endif
