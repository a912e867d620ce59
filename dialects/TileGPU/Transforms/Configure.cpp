#include "TileGPU/Transforms/KernelPass.h"

using namespace mlir;

namespace tritonc::tilegpu {

#define GEN_PASS_DEF_CONFIGURE
#include "TileGPU/Transforms/Passes.h.inc"

namespace {

struct Configure : impl::ConfigureBase<Configure> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = getContext().getLoadedDialect<TileGPUDialect>()->findChip(chip);
    if (!target)
      return fail("unknown chip `" + chip + "`");
    Choices taken(*target);
    for (StringRef given : choices) {
      auto [name, text] = given.split('=');
      unsigned value = 0;
      if (!findChoice(name) || text.getAsInteger(10, value))
        return fail("`" + given + "` does not give a number to a choice");
      taken.set(name, value);
    }
    Kernel::configure(getOperation(), *target, taken);
  }

  void fail(const Twine &message) {
    getOperation().emitError(message);
    signalPassFailure();
  }
};

} // namespace
} // namespace tritonc::tilegpu
