#ifndef TRITONC_INLINEASM_SCALARASM_H
#define TRITONC_INLINEASM_SCALARASM_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace tritonc::ptx {

class Program;

/// Inline PTX that only computes on one thread's registers, ready to run on the host.
class ScalarAsm {
public:
  /// Takes the text and constraints as LLVM spells them: `"add.s32 $0, $1, $2;"`, `"=r,r,r"`.
  /// Fails on bad syntax and names any instruction that it cannot execute.
  static llvm::Expected<ScalarAsm> parse(llvm::StringRef text, llvm::StringRef constraints);

  /// The width of each register that the constraints ask for.
  llvm::ArrayRef<unsigned> outputBits() const { return outputWidths; }
  llvm::ArrayRef<unsigned> inputBits() const { return inputWidths; }

  /// Each value is a register's bit pattern, zero-extended.
  void run(llvm::ArrayRef<uint64_t> inputs, llvm::MutableArrayRef<uint64_t> outputs) const;

private:
  std::shared_ptr<const Program> program;
  llvm::SmallVector<unsigned> outputWidths;
  llvm::SmallVector<unsigned> inputWidths;
  /// For each input, the output that it is tied to, or else its own operand number.
  llvm::SmallVector<unsigned> inputHomes;
};

} // namespace tritonc::ptx

#endif
