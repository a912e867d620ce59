// `tritonc batch`: many launches in one process. Starting a GPU's driver takes longer than
// compiling and running a small kernel, and here it starts once.

#include "Options.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

#include <fstream>

namespace tritonc::driver {

bool batch(Invocation &invocation) {
  std::string path = invocation.options.files.empty() ? "/dev/stdin" : invocation.options.files[0];
  std::ifstream input(path);
  bool allSucceed = true;
  unsigned number = 0;
  for (std::string line; std::getline(input, line);) {
    ++number;
    llvm::BumpPtrAllocator storage;
    llvm::StringSaver saver(storage);
    llvm::SmallVector<const char *> words = {"run"};
    llvm::cl::TokenizeGNUCommandLine(line, saver, words);
    if (words.size() == 1 || words[1][0] == '#')
      continue;
    ExitStatus status = execute(words);
    allSucceed &= status == Success;
    // Whoever writes the lines may wait for this one, so all that a kernel printed must be out.
    std::fflush(stdout);
    llvm::outs() << "tritonc: line " << number << ": exit status " << status << "\n";
    llvm::outs().flush();
  }
  if (!input.eof())
    invocation.diagnostics.error("cannot read " + path + ": " + std::strerror(errno));
  return allSucceed && input.eof();
}

} // namespace tritonc::driver
