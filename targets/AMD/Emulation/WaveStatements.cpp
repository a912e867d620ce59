// The instructions of inline assembly that read other lanes. All lanes must be active.

#include "Assembly.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace tritonc::amd::emulation {

using Wave = Thread::Group;

/// A result may share its register with a source, so all lanes read before any writes.
template <typename Choose>
static Handler perLane(unsigned result, Choose choose) {
  return [=](uint64_t *) {
    Thread::current().meetWarp([&](Wave wave) {
      auto values = llvm::map_to_vector(llvm::seq<unsigned>(wave.size()),
                                        [&](unsigned lane) { return choose(wave, lane); });
      for (auto [thread, value] : llvm::zip(wave, values))
        thread.slots[result] = value;
    });
  };
}

/// `v_cmp_TEST_TYPE` gives a bit for each lane.
static Handler decodeComparison(llvm::StringRef name, llvm::SmallVector<unsigned, 4> at) {
  auto [test, type] = name.split('_');
  bool isReal = type == "f32", isSigned = type == "i32";
  auto holds = llvm::StringSwitch<std::function<bool(double, double)>>(test)
                   .Case("eq", std::equal_to())
                   .Case(isReal ? llvm::StringLiteral("neq") : "ne", std::not_equal_to())
                   .Case("lt", std::less())
                   .Case("le", std::less_equal())
                   .Case("gt", std::greater())
                   .Case("ge", std::greater_equal())
                   .Default(nullptr);
  if (!holds || at.size() != 3 || !(isReal || isSigned || type == "u32"))
    return {};
  auto read = [=](const Thread &thread, unsigned slot) -> double {
    uint32_t bits = word(thread.slots, slot);
    if (isReal)
      return llvm::bit_cast<float>(bits);
    return isSigned ? static_cast<double>(llvm::bit_cast<int32_t>(bits)) : bits;
  };
  return perLane(at[0], [=](Wave wave, unsigned) {
    uint64_t votes = 0;
    for (auto [lane, thread] : llvm::enumerate(wave))
      votes |= static_cast<uint64_t>(holds(read(thread, at[1]), read(thread, at[2]))) << lane;
    return votes;
  });
}

static std::optional<unsigned> takeDppControl(Statement &statement) {
  static constexpr std::pair<llvm::StringLiteral, unsigned> controls[] = {
      {"quad_perm", 0},           {"row_shl", 0x100},   {"row_shr", 0x110},
      {"row_ror", 0x120},         {"row_share", 0x150}, {"row_mirror", 0x140},
      {"row_half_mirror", 0x141}, {"row_xmask", 0x160}};
  for (auto [name, first] : controls)
    if (std::optional<unsigned> amount = statement.take(name, /*bits=*/2))
      return first + *amount;
  return std::nullopt;
}

static Handler decodeDppMove(Statement &statement) {
  std::optional<unsigned> control = takeDppControl(statement);
  if (!control || statement.operands.size() != 2)
    return {};
  unsigned rows = statement.take("row_mask").value_or(15);
  unsigned banks = statement.take("bank_mask").value_or(15);
  // The assembler takes `bound_ctrl:0` for `bound_ctrl:1`.
  bool zeroIfInvalid = statement.take("bound_ctrl").has_value();
  unsigned to = statement.operands[0], from = statement.operands[1];
  return perLane(to, [=](Wave wave, unsigned lane) -> uint64_t {
    if ((rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) == 0)
      return wave[lane].slots[to];
    if (std::optional<unsigned> source = dppSource(wave[lane], *control, wave.size() == 32))
      return wave[*source].slots[from];
    return zeroIfInvalid ? 0 : wave[lane].slots[to];
  });
}

Handler decodeWaveStatement(Statement &statement) {
  llvm::StringRef name = statement.mnemonic;
  llvm::SmallVector<unsigned, 4> at = statement.operands;
  if (name.consume_front("v_cmp_"))
    return decodeComparison(name, at);
  if (name == "v_mov_b32_dpp")
    return decodeDppMove(statement);
  if (name == "v_readfirstlane_b32" && at.size() == 2)
    return perLane(at[0], [=](Wave wave, unsigned) { return wave[0].slots[at[1]]; });
  if (name == "v_readlane_b32" && at.size() == 3)
    return perLane(at[0], [=](Wave wave, unsigned) {
      return wave[wave[0].slots[at[2]] % wave.size()].slots[at[1]];
    });
  if (name == "ds_bpermute_b32" && at.size() == 3)
    return perLane(at[0], [=](Wave wave, unsigned lane) {
      return wave[wave[lane].slots[at[1]] / 4 % wave.size()].slots[at[2]];
    });
  return {};
}

} // namespace tritonc::amd::emulation
