#ifndef TRITONC_NVIDIA_PTX_INLINEPTX_H
#define TRITONC_NVIDIA_PTX_INLINEPTX_H

#include "llvm/IR/IRBuilder.h"

#include <string>

namespace tritonc::nvidia {

/// One call of inline PTX. Each operand is added by a method that gives its name in the text:
///
///     InlinePtx ptx(builder);
///     std::string sum = ptx.output(builder.getInt32Ty());
///     ptx.emit(fmt::format("add.u32 {}, {}, 1;", sum, ptx.input(x)), InlinePtx::Effects::None);
///
/// Outputs come before inputs. A pointer to shared memory is passed as 32 bits.
class InlinePtx {
public:
  enum class Effects : uint8_t {
    None,
    /// One thread's access to memory, which no other thread takes part in.
    Access,
    /// Stays in order with all other assembly that has effects, and with its control flow.
    Ordered,
    /// Besides, it may read and write any memory.
    Memory,
  };

  explicit InlinePtx(llvm::IRBuilderBase &builder) : builder(builder) {}

  std::string output(llvm::Type *type);
  /// An output that starts out as `value`.
  std::string update(llvm::Value *value);
  std::string input(llvm::Value *value);
  /// The same for a list in braces.
  std::string outputs(llvm::Type *type, unsigned count);
  std::string updates(llvm::ArrayRef<llvm::Value *> values);
  std::string inputs(llvm::ArrayRef<llvm::Value *> values);
  /// What makes an instruction conditional: nothing if `condition` is null or always true.
  std::string guard(llvm::Value *condition);

  /// Gives the outputs.
  llvm::SmallVector<llvm::Value *> emit(llvm::StringRef text, Effects effects = Effects::Memory);

private:
  llvm::IRBuilderBase &builder;
  llvm::SmallVector<llvm::Type *> results;
  llvm::SmallVector<llvm::Value *> arguments;
  llvm::SmallVector<std::pair<unsigned, llvm::Value *>> tied;
};

} // namespace tritonc::nvidia

#endif
