#include "InlineAsm/ScalarAsm.h"

#include <catch2/catch.hpp>

using tritonc::ptx::ScalarAsm;

/// Runs `text` with a 32-bit result and 32-bit inputs.
static uint64_t run(const char *text, std::vector<uint64_t> inputs) {
  std::string constraints = "=r";
  for (size_t i = 0; i < inputs.size(); ++i)
    constraints += ",r";
  llvm::Expected<ScalarAsm> assembly = ScalarAsm::parse(text, constraints);
  if (!assembly)
    FAIL(llvm::toString(assembly.takeError()));
  uint64_t result = 0;
  assembly->run(inputs, result);
  return result;
}

static std::string errorOf(const char *text, const char *constraints = "=r,r") {
  return llvm::toString(ScalarAsm::parse(text, constraints).takeError());
}

TEST_CASE("integer instructions have a result for every input") {
  CHECK(run("shl.b32 $0, $1, $2;", {1, 32}) == 0);
  CHECK(run("shr.s32 $0, $1, $2;", {0x80000000, 99}) == 0xffffffff);
  CHECK(run("div.s32 $0, $1, $2;", {0x80000000, 0xffffffff}) == 0x80000000);
  CHECK(run("mul.hi.s32 $0, $1, $2;", {0xfffffffe, 3}) == 0xffffffff);
  CHECK(run("add.sat.s32 $0, $1, $2;", {0x7fffffff, 1}) == 0x7fffffff);
  CHECK(run("bfe.s32 $0, $1, 4, 4;", {0x90}) == 0xfffffff9);
  CHECK(run("prmt.b32 $0, $1, $2, 0x8531;", {0x44332291, 0x88776655}) == 0xff664422);
  CHECK(run("lop3.b32 $0, $1, $2, $3, 0xea;", {0xff, 0x0f, 0x6400}) == 0x640f);
  CHECK(run("add.cc.u32 $0, $1, $1; addc.u32 $0, 0, 0;", {0x80000000}) == 1);
}

TEST_CASE("float instructions round as their modifiers say") {
  CHECK(run("add.rn.f32 $0, $1, 0f33000000;", {0x3f800000}) == 0x3f800000);
  CHECK(run("add.rp.f32 $0, $1, 0f33000000;", {0x3f800000}) == 0x3f800001);
  CHECK(run("mul.ftz.f32 $0, $1, 1.0;", {0x80000001}) == 0x80000000);
  CHECK(run("sub.f16x2 $0, $1, $2;", {0x64056401, 0x64006400}) == 0x45003c00);
  CHECK(run("max.f32 $0, $1, $2;", {0x7fc00000, 0x3f800000}) == 0x3f800000);
  CHECK(run("max.NaN.f32 $0, $1, $2;", {0x7fc00000, 0x3f800000}) == 0x7fffffff);
  CHECK(run("cvt.rna.tf32.f32 $0, $1;", {0x3f801000}) == 0x3f802000);
  CHECK(run("cvt.rn.bf16x2.f32 $0, $1, $2;", {0x3f800000, 0x40008000}) == 0x3f804000);
  CHECK(run("cvt.rzi.s32.f32 $0, $1;", {0x7f800000}) == 0x7fffffff);
}

TEST_CASE("a block has registers, predicates and labels") {
  CHECK(run(R"({ .reg .pred p; .reg .b32 t<2>;
                 mov.b32 t0, $1; mov.b32 t1, 0;
               again: add.s32 t1, t1, t0; sub.s32 t0, t0, 1;
                 setp.gt.s32 p, t0, 0; @p bra again;
                 mov.b32 $0, t1; })",
            {4}) == 10);
  CHECK(run("{ .reg .b16 a, b; mov.b32 {a, b}, $1; mov.b32 $0, {b, a}; }", {0x12345678}) ==
        0x56781234);
}

TEST_CASE("what cannot run is named") {
  CHECK(errorOf("ld.global.b32 $0, [$1];") ==
        "unsupported PTX instruction 'ld.global.b32 $0, [$1]'");
  CHECK_THAT(errorOf("neg.quickly.s32 $0, $1;"), Catch::Contains("neg.quickly.s32"));
  CHECK_THAT(errorOf("neg.s32 $0, $2;"), Catch::Contains("no such operand"));
  CHECK_THAT(errorOf("{ neg.s32 $0, $1;"), Catch::Contains("expected '}'"));
  CHECK_THAT(errorOf("neg.s32 $0, $1;", "=r,v"), Catch::Contains("constraint 'v'"));
}
