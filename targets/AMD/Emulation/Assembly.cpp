#include "Assembly.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace tritonc::amd::emulation {

std::optional<unsigned> Statement::take(StringRef name, unsigned bits) {
  auto found = modifiers.find(name);
  if (found == modifiers.end())
    return std::nullopt;
  unsigned value = 0;
  for (auto [index, item] : llvm::enumerate(found->second))
    value |= item << (bits * index);
  modifiers.erase(found);
  return value;
}

namespace {

/// After the call's own slots come `vcc`, `scc` and the literals.
class Parser {
public:
  explicit Parser(const Intrinsic &call) : call(call), slots(call.slots.count + 2) {}

  Handler decode(StringRef line);

  const Intrinsic &call;
  unsigned slots;
  std::vector<std::pair<unsigned, uint64_t>> literals;

private:
  std::optional<unsigned> readOperand(StringRef text, StringRef mnemonic);
};

} // namespace

std::optional<unsigned> Parser::readOperand(StringRef text, StringRef mnemonic) {
  auto literal = [&](uint64_t bits) { return literals.emplace_back(slots++, bits).first; };
  if (text.consume_front("$")) {
    size_t number = 0, results = call.slots.results.size();
    if (text.trim("{}").getAsInteger(10, number) || number >= results + call.slots.arguments.size())
      return std::nullopt;
    return number < results ? call.slots.results[number] : call.argument(number - results);
  }
  unsigned lanes = waveSizeOf(call.architecture);
  if (text == (lanes == 64 ? "vcc" : "vcc_lo"))
    return call.slots.count;
  if (text == (lanes == 64 ? "exec" : "exec_lo"))
    return literal(llvm::maskTrailingOnes<uint64_t>(lanes));
  // A literal of a 16-bit instruction is encoded in other ways.
  if (mnemonic.ends_with("16"))
    return std::nullopt;
  if (int64_t integer = 0; !text.getAsInteger(0, integer))
    return literal(integer);
  if (double real = 0; !mnemonic.ends_with("64") && !text.getAsDouble(real))
    return literal(llvm::bit_cast<uint32_t>(static_cast<float>(real)));
  return std::nullopt;
}

/// `name`, `name:1` or `name:[1,0]`.
static bool readModifier(StringRef text, Statement &statement) {
  auto [name, value] = text.split(':');
  llvm::SmallVector<unsigned, 4> &items = statement.modifiers[name];
  return value.empty() || llvm::all_of(llvm::split(value.trim("[]"), ','), [&](StringRef item) {
           return !item.getAsInteger(0, items.emplace_back());
         });
}

Handler Parser::decode(StringRef line) {
  auto [mnemonic, rest] = llvm::getToken(line);
  // Accesses happen at once here, and only Gluon's own waits count for its copies.
  if (mnemonic == "s_nop" || mnemonic == "s_waitcnt")
    return [](uint64_t *) {};
  if (mnemonic == "s_trap")
    return [](uint64_t *) { Thread::current().fail("the kernel trapped"); };
  if (!mnemonic.consume_back("_e32"))
    mnemonic.consume_back("_e64");
  Statement statement{
      .mnemonic = mnemonic, .condition = call.slots.count + 1, .architecture = call.architecture};
  for (bool hasMore = true; hasMore;) {
    auto [text, later] = llvm::getToken(rest, " \t,");
    std::optional<unsigned> slot = readOperand(text, mnemonic);
    if (!slot)
      return {};
    statement.operands.push_back(*slot);
    rest = later.ltrim();
    hasMore = rest.consume_front(",");
  }
  llvm::SmallVector<StringRef> modifiers;
  llvm::SplitString(rest, modifiers);
  if (!llvm::all_of(modifiers, [&](StringRef text) { return readModifier(text, statement); }))
    return {};
  Handler handler = decodeWaveStatement(statement);
  if (!handler)
    handler = decodeLaneStatement(statement);
  return statement.modifiers.empty() ? handler : Handler();
}

llvm::Expected<emulator::Semantics> decodeAssembly(StringRef text, const Intrinsic &call) {
  Parser parser(call);
  std::vector<Handler> steps;
  for (StringRef whole : llvm::split(text, '\n')) {
    StringRef line = whole.split(';').first.split("//").first.trim();
    if (!line.empty() && !steps.emplace_back(parser.decode(line)))
      return llvm::createStringError("the emulator does not know '" + line + "' on this chip");
  }
  Handler handler = [steps = std::move(steps), literals = parser.literals](uint64_t *slots) {
    for (auto [slot, bits] : literals)
      slots[slot] = bits;
    for (const Handler &step : steps)
      step(slots);
  };
  return emulator::Semantics{
      .name = "inline assembly", .handler = std::move(handler), .slots = parser.slots};
}

} // namespace tritonc::amd::emulation
