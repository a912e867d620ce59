// Passes that show the analyses to tests and to people.

#include "Tile/Analysis/Access.h"
#include "Tile/Analysis/BoxAccess.h"
#include "Tile/Transforms/Passes.h"
#include "Tile/Transforms/Specialize.h"

#include <fmt/format.h>

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_PRINTACCESSES
#define GEN_PASS_DEF_PRINTVARIANTS
#include "Tile/Transforms/Passes.h.inc"

namespace {

std::vector<std::string> argumentNames(func::FuncOp kernel) {
  std::vector<std::string> names;
  for (unsigned index = 0; index < kernel.getNumArguments(); ++index) {
    auto name = kernel.getArgAttrOfType<StringAttr>(index, kNameAttr);
    names.push_back(name ? name.str() : fmt::format("${}", index));
  }
  return names;
}

void printBox(const Access &access, const IndexAnalysis &indices,
              const std::vector<std::string> &names) {
  llvm::Expected<BoxAccess> box = matchBox(access.pointer, access.mask, access.op, indices);
  if (!box) {
    llvm::outs() << "  no box: " << llvm::toString(box.takeError()) << "\n";
    return;
  }
  llvm::outs() << "  box at " << box->base.str(names);
  for (const BoxDim &dim : box->dims)
    llvm::outs() << fmt::format(" [axis {}, extent {}, stride {}]", dim.axis, dim.extent.str(names),
                                dim.strideBytes.str(names));
  llvm::outs() << "\n    if " << box->guard.str(names) << "\n";
}

void printAccesses(func::FuncOp kernel) {
  IndexAnalysis indices(kernel);
  std::vector<std::string> names = argumentNames(kernel);
  for (const Access &access : collectAccesses(kernel)) {
    auto root = cast_or_null<BlockArgument>(rootPointer(access.pointer));
    AccessShape shape = indices.describeAccess(access.pointer, access.mask);
    llvm::outs() << fmt::format("{} {}: axis {}, contiguous {}, aligned {}, mask run {}\n",
                                access.op->getName().stripDialect().str(),
                                root ? names[root.getArgNumber()] : "?", shape.axis,
                                shape.contiguous, shape.aligned, shape.maskRun);
    if (shapeOf(access.pointer.getType()).size() > 1)
      printBox(access, indices, names);
  }
}

struct PrintAccesses : impl::PrintAccessesBase<PrintAccesses> {
  void runOnOperation() override { getOperation().walk(printAccesses); }
};

struct PrintVariants : impl::PrintVariantsBase<PrintVariants> {
  void runOnOperation() override {
    for (Specialization &variant : specialize(getOperation())) {
      func::FuncOp kernel = kernelOf(*variant.module);
      llvm::outs() << fmt::format("variant '{}' if {}\n", variant.label,
                                  variant.guard.str(argumentNames(kernel)));
      printAccesses(kernel);
    }
  }
};

} // namespace

} // namespace tritonc::tile
