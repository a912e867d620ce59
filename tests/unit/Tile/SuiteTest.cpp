// The variants and the boxes of the kernels on which speed is measured.

#include "Frontend/Frontend.h"
#include "Tile/Analysis/Access.h"
#include "Tile/Analysis/BoxAccess.h"
#include "Tile/Transforms/Specialize.h"

#include <catch2/catch.hpp>

using namespace tritonc;
using namespace tritonc::tile;
using Strings = std::vector<std::string>;

namespace {

class SuiteKernel {
public:
  /// In `signature`, P, F and I stand for aligned fp16 and fp32 pointers and a multiple of 16.
  SuiteKernel(const std::string &file, llvm::StringRef name, llvm::StringRef signature) {
    std::unique_ptr<Program> program =
        Program::open(TRITONC_SUITE + file, {}, sources, diagnostics);
    REQUIRE(program);
    std::vector<Binding> bindings;
    for (llvm::StringRef entry : llvm::split(signature, ' ')) {
      entry = llvm::StringSwitch<llvm::StringRef>(entry)
                  .Case("P", "*fp16:16")
                  .Case("F", "*fp32:16")
                  .Case("I", "i32:16")
                  .Default(entry);
      bindings.push_back(
          parseBinding(wholeFile(*sources.add("entry", entry)), diagnostics).value());
    }
    Instance instance =
        program->instantiate(*program->findKernel(name), bindings, {}, context, diagnostics)
            .value();
    for (const RuntimeParameter &parameter : instance.parameters)
      names.push_back(parameter.name);
    variants = specialize(*instance.module);
  }

  Strings guards() const {
    Strings texts;
    for (const Specialization &variant : variants)
      texts.push_back(variant.guard.str(names));
    return texts;
  }

  /// The pointers whose accesses of rank 2 are not boxes, in a launch with these integers.
  Strings notBoxes(std::array<int64_t, 3> grid, const std::map<std::string, int64_t> &integers) {
    REQUIRE(variants.size() == 1);
    HostValues values{{}, grid};
    for (const std::string &name : names)
      values.arguments.push_back(integers.contains(name) ? integers.at(name) : 4096);
    mlir::func::FuncOp kernel = kernelOf(*variants[0].module);
    IndexAnalysis indices(kernel);
    Strings missed;
    for (const auto &[op, pointer, mask] : collectAccesses(kernel)) {
      auto box = llvm::expectedToOptional(matchBox(pointer, mask, op, indices));
      if (shapeOf(pointer.getType()).size() == 2 && !(box && box->guard.evaluate(values)))
        missed.push_back(names[cast<mlir::BlockArgument>(rootPointer(pointer)).getArgNumber()]);
    }
    return missed;
  }

private:
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  SourceManager sources;
  DiagnosticEngine diagnostics{&llvm::errs()};
  Strings names;
  std::vector<Specialization> variants;
};

} // namespace

TEST_CASE("every operand and result of the suite's products is a box") {
  CHECK(SuiteKernel("matmul.tri", "matmul", "P P P P i32 I I I 1 I 1 I 1 True True 128 256 64 8")
            .notBoxes({8 * 16, 1, 1}, {{"M", 1000}})
            .empty());
  CHECK(SuiteKernel("matmul_descriptor.tri", "matmul_descriptor", "P P P I I I 128 256 64 8 True")
            .notBoxes({132, 1, 1}, {})
            .empty());
  CHECK(SuiteKernel("matmul_fp8.tri", "matmul_fp8",
                    "*fp8e4nv:16 *fp8e4nv:16 F F P I I I 128 256 128 8")
            .notBoxes({128 * 64, 1, 1}, {{"M", 16384}, {"N", 16384}, {"K", 16384}})
            .empty());
  CHECK(SuiteKernel("matmul_w4a16.tri", "matmul_w4a16", "P *u8:16 P P P I I I 128 128 128")
            .notBoxes({32, 32, 1}, {})
            .empty());
  CHECK(
      SuiteKernel("attention_forward.tri", "attention_forward", "P P P P F I fp32 True 128 128 64")
          .notBoxes({32, 64, 1}, {})
          .empty());
  CHECK(SuiteKernel("attention_backward.tri", "attention_dkdv",
                    "P P P P F F P P I fp32 True 128 64 128")
            .notBoxes({32, 64, 1}, {})
            .empty());
  CHECK(
      SuiteKernel("attention_backward.tri", "attention_dq", "P P P P F F P I fp32 True 128 128 64")
          .notBoxes({32, 64, 1}, {})
          .empty());
  CHECK(
      SuiteKernel("conv2d.tri", "conv2d", "P P P I i32 i32 I i32 i32 I 3 1 1 128 128 64")
          .notBoxes({1568, 1, 1},
                    {{"batch", 64}, {"out_h", 56}, {"out_w", 56}, {"in_c", 128}, {"out_c", 128}}) ==
      Strings{"x_ptr"});
}

TEST_CASE("with no hints, variants guard only what they use") {
  CHECK(SuiteKernel("vector_add.tri", "vector_add", "*fp32 *fp32 *fp32 i32 1024").guards() ==
        Strings{"n % 4 == 0 && x_ptr % 16 == 0 && y_ptr % 16 == 0 && out_ptr % 16 == 0", "1"});
  CHECK(SuiteKernel("softmax.tri", "softmax", "P P i32 i32 i32 4 1024").guards() ==
        Strings{"n_cols % 8 == 0 && row_stride % 8 == 0", "1"});
  // The scales are too small to be worth a condition on M, and only the result needs that on N.
  CHECK(SuiteKernel("matmul_fp8.tri", "matmul_fp8",
                    "*fp8e4nv:16 *fp8e4nv:16 F F P i32 i32 i32 64 64 64 8")
            .guards() == Strings{"N % 8 == 0 && K % 16 == 0", "K % 16 == 0", "1"});
}

TEST_CASE("each operand of a product comes by rows and by columns") {
  Strings guards = SuiteKernel("matmul.tri", "matmul",
                               "P P None P I I I i32 i32 i32 i32 I 1 False False 64 64 64 8")
                       .guards();
  CHECK(guards ==
        Strings{"stride_ak == 1 && stride_bn == 1 && stride_am % 8 == 0 && stride_bk % 8 == 0",
                "stride_ak == 1 && stride_bk == 1 && stride_am % 8 == 0 && stride_bn % 8 == 0",
                "stride_am == 1 && stride_bn == 1 && stride_ak % 8 == 0 && stride_bk % 8 == 0",
                "stride_am == 1 && stride_bk == 1 && stride_ak % 8 == 0 && stride_bn % 8 == 0",
                "1"});
}
