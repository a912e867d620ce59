// NVVM intrinsics are executed as the PTX that they select to, so each instruction is written once.

#include "Decoders.h"

#include "llvm/Support/Regex.h"

using llvm::StringRef;

namespace tritonc::nvidia::emulation {
namespace {

/// `name` is a regular expression for what follows `llvm.nvvm.`. In `ptx`, `\1` is its first group,
/// `<i>` is the type that NVVM calls `i`, and `*` stands for all the operands in order.
struct Spelling {
  const char *name;
  const char *ptx;
};

// clang-format off
constexpr Spelling spellings[] = {
    {"read.ptx.sreg.cluster.(.*)", R"(mov.u32 $0, %cluster_\1;)"},
    {"read.ptx.sreg.warpsize", "mov.u32 $0, 32;"},
    {"read.ptx.sreg.(.*)", R"(mov.u32 $0, %\1;)"},

    {"sqrt.f", "sqrt.rn.f32 *;"},
    {"div.full(.ftz)?", R"(div.full\1.f32 *;)"},
    {"((add|mul|fma|div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2|tanh)[.].*)[.]([a-z0-9]+)", R"(\1.<\3> *;)"},
    {"f(min|max|abs)(.ftz)?[.]([a-z0-9]+)", R"(\1\2.<\3> *;)"},
    {"f(min|max)(.ftz)?.nan[.]([a-z0-9]+)", R"(\1\2.NaN.<\3> *;)"},
    {"floor(.ftz)?[.](f|d)", R"(cvt.rmi\1.<\2>.<\2> *;)"},
    {"ceil(.ftz)?[.](f|d)", R"(cvt.rpi\1.<\2>.<\2> *;)"},
    {"trunc(.ftz)?[.](f|d)", R"(cvt.rzi\1.<\2>.<\2> *;)"},
    {"round(.ftz)?[.](f|d)", R"(cvt.rni\1.<\2>.<\2> *;)"},
    {"saturate(.ftz)?[.](f|d)", R"(cvt.sat\1.<\2>.<\2> *;)"},
    {"mulhi[.](u?(i|ll))", R"(mul.hi.<\1> *;)"},
    {"sad[.](u?i)", R"(sad.<\1> *;)"},
    {"prmt", "prmt.b32 *;"},

    {"d2i.lo", "mov.b64 {$0, _}, $1;"},
    {"d2i.hi", "mov.b64 {_, $0}, $1;"},
    {"lohi.i2d", "mov.b64 $0, {$1, $2};"},
    {"(f|d)2(u?(i|ll))[.](r.)(.ftz)?", R"(cvt.\4i\5.<\2>.<\1> *;)"},
    {"(u?i|u?ll|d|f|ff)2(f|d|f16|bf16|f16x2|bf16x2|tf32)([.].*)", R"(cvt\3.<\2>.<\1> *;)"},
    {"(ff|f16x2).to.(e4m3x2|e5m2x2)(.*)", R"(cvt\3.satfinite.\2.<\1> *;)"},
    {"(e4m3x2|e5m2x2).to.f16x2(.*)", R"(cvt\2.f16x2.\1 *;)"},

    {"shfl.sync.([a-z]+).[if]32", R"(shfl.sync.\1.b32 $0, $2, $3, $4, $1;)"},
    {"shfl.sync.([a-z]+).[if]32p", R"(shfl.sync.\1.b32 $0|$1, $3, $4, $5, $2;)"},
    {"vote.([a-z]+).sync", R"(vote.sync.\1.b32 $0, $2, $1;)"},
    {"redux.sync.u(min|max)", R"(redux.sync.\1.u32 *;)"},
    {"redux.sync.f(min|max)(.NaN)?", R"(redux.sync.\1\2.f32 *;)"},
    {"redux.sync.([a-z]+)", R"(redux.sync.\1.s32 *;)"},
    {"elect.sync", "elect.sync $0|$1, $2;"},

    {"(ldmatrix.*x1.*b16).p.", R"(\1 {$0}, [$1];)"},
    {"(ldmatrix.*x2.*b16).p.", R"(\1 {$0, $1}, [$2];)"},
    {"(ldmatrix.*x4.*b16).p.", R"(\1 {$0, $1, $2, $3}, [$4];)"},
    {"(stmatrix.*x1.*b16).p.", R"(\1 [$0], {$1};)"},
    {"(stmatrix.*x2.*b16).p.", R"(\1 [$0], {$1, $2};)"},
    {"(stmatrix.*x4.*b16).p.", R"(\1 [$0], {$1, $2, $3, $4};)"},

    {"(barrier.cta.*)[.](all|count)", R"(\1 *;)"},
    {"(barrier.cluster.*|bar.warp.sync|membar.*|nanosleep|griddepcontrol.*)", R"(\1 *;)"},
    {"setmaxnreg.*", R"(\0 *;)"},
    {"fence.proxy.async(.global)?", R"(\0;)"},
    {"fence.proxy.async.shared_(.*)", R"(fence.proxy.async.shared::\1;)"},
    {"fence.mbarrier_init.*", R"(\0;)"},
    {"(cp.async(.bulk)?).(commit|wait).(group|all)(.read)?", R"(\1.\3_\4\5 *;)"},
    {"mapa.shared.cluster", "mapa.shared::cluster.u32 *;"},
    {"mapa", "mapa.u64 *;"},
    {"(clusterlaunchcontrol.query_cancel.is_canceled)", R"(\1.pred.b128 $0, $1;)"},
    {"(clusterlaunchcontrol.query_cancel.get_first_ctaid).([xyz])", R"(\1::\2.b32.b128 $0, $1;)"},
    {"tcgen05.wait.(ld|st)", R"(tcgen05.wait::\1.sync.aligned;)"},
    {"tcgen05.fence.(before|after).thread.sync", R"(tcgen05.fence::\1_thread_sync;)"},
    {"wgmma.(fence|commit_group|wait_group).sync.aligned", R"(\0 *;)"},
};
// clang-format on

constexpr std::pair<const char *, const char *> typeNames[] = {
    {"<f>", "f32"},         {"<ff>", "f32"}, {"<d>", "f64"},   {"<i>", "s32"},
    {"<ui>", "u32"},        {"<ll>", "s64"}, {"<ull>", "u64"}, {"<v2f16>", "f16x2"},
    {"<v2bf16>", "bf16x2"}, {"<", ""},       {">", ""}};

void replaceAll(std::string &text, StringRef from, StringRef to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

} // namespace

std::optional<std::string> intrinsicAsPtx(StringRef name, unsigned operands) {
  if (!name.consume_front("llvm.nvvm."))
    return std::nullopt;
  for (const Spelling &spelling : spellings) {
    llvm::Regex pattern(std::string("^") + spelling.name + "$");
    if (!pattern.match(name))
      continue;
    std::string text = pattern.sub(spelling.ptx, name), all;
    for (unsigned i = 0; i < operands; ++i)
      all += (i == 0 ? "$" : ", $") + std::to_string(i);
    replaceAll(text, "*", all);
    for (auto [from, to] : typeNames)
      replaceAll(text, from, to);
    return text;
  }
  return std::nullopt;
}

} // namespace tritonc::nvidia::emulation
