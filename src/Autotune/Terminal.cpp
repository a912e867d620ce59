#include "Terminal.h"

#include <fmt/format.h>

namespace tritonc::autotune {

void printTable(llvm::raw_ostream &os, llvm::StringRef alignment,
                llvm::ArrayRef<std::vector<std::string>> rows) {
  std::vector<size_t> widths(alignment.size());
  for (const std::vector<std::string> &row : rows)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  for (const std::vector<std::string> &row : rows) {
    std::string line;
    for (auto [side, width, cell] : llvm::zip(alignment, widths, row))
      line +=
          side == 'l' ? fmt::format("  {:<{}}", cell, width) : fmt::format("  {:>{}}", cell, width);
    os << llvm::StringRef(line).rtrim() << "\n";
  }
  os.flush();
}

void ProgressBar::show(llvm::StringRef title, size_t done, size_t total) {
  constexpr size_t width = 30;
  if (!llvm::errs().is_displayed())
    return;
  std::string filled(width * done / std::max<size_t>(total, 1), '#');
  llvm::errs() << fmt::format("\r{} [{:<{}}] {}/{}\033[K", title.take_front(32).str(), filled,
                              width, done, total);
  isShown = true;
}

void ProgressBar::erase() {
  if (std::exchange(isShown, false))
    llvm::errs() << "\r\033[K";
}

} // namespace tritonc::autotune
