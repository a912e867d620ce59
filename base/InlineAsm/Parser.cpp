#include "Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/bit.h"

using llvm::StringRef;

namespace tritonc::ptx {
namespace {

/// Marks an operand number once LLVM's escapes are gone, since `$` may be part of a PTX name.
constexpr char operandMark = '#';
constexpr unsigned maxSlots = 1U << 16;

/// Resolves `$$`, `$0`, `${0:x}` and `${:uid}`, and drops comments.
std::string unescape(StringRef text) {
  std::string plain;
  while (!text.empty()) {
    if (text.starts_with("//")) {
      text = text.drop_until([](char c) { return c == '\n'; });
    } else if (text.consume_front("/*")) {
      text = text.split("*/").second;
    } else if (text.consume_front("$$")) {
      plain += '$';
    } else if (text.consume_front("${:uid}")) {
      plain += '0';
    } else if (text.consume_front("${")) {
      auto [inside, after] = text.split('}');
      plain += operandMark + inside.split(':').first.str();
      text = after;
    } else {
      plain += text.front() == '$' ? operandMark : text.front();
      text = text.drop_front();
    }
  }
  return plain;
}

class Parser {
public:
  Parser(StringRef text, unsigned operands) : rest(text), operandCount(operands) {
    listing.slots = operands;
    carry = listing.slots++;
    sink = listing.slots++;
  }

  llvm::Expected<Listing> parse() {
    while (problem.empty() && !(rest = rest.ltrim()).empty())
      parseItem();
    if (current != 0)
      fail("expected '}'");
    resolveBranches();
    if (!problem.empty())
      return llvm::createStringError(problem);
    return std::move(listing);
  }

private:
  struct Scope {
    unsigned parent = 0;
    llvm::StringMap<Slot> registers;
    llvm::StringMap<unsigned> labels;
  };

  void fail(const llvm::Twine &message) {
    if (!problem.empty())
      return;
    problem = (message + " in PTX").str();
    if (StringRef place = rest.trim().split('\n').first.take_front(40); !place.empty())
      problem += " before '" + restoreOperands(place) + "'";
  }

  static std::string restoreOperands(StringRef text) {
    std::string restored = text.str();
    std::ranges::replace(restored, operandMark, '$');
    return restored;
  }

  bool accept(StringRef token) { return (rest = rest.ltrim()).consume_front(token); }

  void expect(StringRef token) {
    if (!accept(token))
      fail("expected '" + token + "'");
  }

  /// A name, a number or an opcode with its modifiers, such as `ld.shared::cta.b32`.
  StringRef word() {
    rest = rest.ltrim();
    const char *start = rest.data();
    do
      rest =
          rest.drop_while([](char c) { return llvm::isAlnum(c) || StringRef("_$%.").contains(c); });
    while (rest.consume_front("::"));
    return {start, static_cast<size_t>(rest.data() - start)};
  }

  std::optional<unsigned> lookUp(llvm::StringMap<unsigned> Scope::*table, unsigned scope,
                                 StringRef name) const {
    for (;; scope = scopes[scope].parent) {
      const auto &names = scopes[scope].*table;
      if (auto found = names.find(name); found != names.end())
        return found->second;
      if (scope == 0)
        return std::nullopt;
    }
  }

  // item: '{' | '}' | ';' | declaration | label ':' | instruction
  void parseItem() {
    if (accept(";"))
      return;
    if (accept("{")) {
      scopes.push_back({.parent = current});
      current = scopes.size() - 1;
    } else if (current != 0 && accept("}")) {
      current = scopes[current].parent;
    } else if (accept(".reg")) {
      parseDeclaration();
    } else if (accept(".pragma")) {
      rest = rest.split(';').second;
    } else if (!parseLabel()) {
      parseInstruction();
    }
  }

  // declaration: '.reg' type name ('<' count '>')? (',' ...)* ';'
  void parseDeclaration() {
    StringRef type = word();
    if (!type.consume_front(".") || !Type::parse(type))
      return fail("expected a scalar register type");
    do {
      StringRef name = word();
      if (!accept("<")) {
        scopes[current].registers[name] = listing.slots++;
        continue;
      }
      unsigned count = 0;
      if (word().getAsInteger(10, count) || count > maxSlots || listing.slots > maxSlots)
        return fail("bad register count");
      for (unsigned i = 0; i < count; ++i)
        scopes[current].registers[(name + llvm::Twine(i)).str()] = listing.slots++;
      expect(">");
    } while (accept(","));
    expect(";");
  }

  bool parseLabel() {
    StringRef start = rest;
    StringRef name = word();
    if (!name.empty() && accept(":")) {
      scopes[current].labels[name] = listing.statements.size();
      return true;
    }
    rest = start;
    return false;
  }

  // instruction: ('@' operand)? opcode ('.' modifier)* (operand (',' operand)*)? ';'
  void parseInstruction() {
    Statement statement{.text = restoreOperands(rest.split(';').first.trim()), .carry = carry};
    if (accept("@")) {
      statement.guard = parseScalar(statement);
      requireValue(*statement.guard);
    }
    llvm::SmallVector<StringRef> parts;
    word().split(parts, '.');
    if (parts.front().empty())
      return fail("expected an instruction");
    statement.opcode = parts.front();
    for (StringRef modifier : llvm::drop_begin(parts))
      statement.modifiers.emplace_back(modifier);
    if (!accept(";")) {
      do
        statement.operands.push_back(parseOperand(statement));
      while (accept(","));
      expect(";");
    }
    listing.statements.push_back(std::move(statement));
    statementScopes.push_back(current);
  }

  // operand: vector | '[' scalar ('+' integer | ',' vector)? ']' | scalar ('|' scalar)?
  Operand parseOperand(const Statement &statement) {
    if (accept("{"))
      return {.kind = Operand::Kind::Vector, .elements = parseElements(statement)};
    if (accept("["))
      return parseAddress(statement);
    Operand operand = parseScalar(statement);
    if (accept("|")) {
      operand.elements = {requireValue(operand), requireValue(parseScalar(statement))};
      operand.kind = Operand::Kind::Vector;
    }
    return operand;
  }

  llvm::SmallVector<Slot, 4> parseElements(const Statement &statement) {
    llvm::SmallVector<Slot, 4> elements;
    do
      elements.push_back(requireValue(parseScalar(statement)));
    while (accept(","));
    expect("}");
    return elements;
  }

  Operand parseAddress(const Statement &statement) {
    Operand address{.kind = Operand::Kind::Address, .slot = requireValue(parseScalar(statement))};
    while (accept("+") || rest.starts_with("-"))
      address.offset += static_cast<int64_t>(parseNumber(statement));
    if (accept(",")) {
      expect("{");
      address.elements = parseElements(statement);
    }
    expect("]");
    return address;
  }

  Slot requireValue(const Operand &operand) {
    if (operand.kind != Operand::Kind::Value)
      fail("unknown register '" + operand.name + "'");
    return operand.slot;
  }

  // scalar: '!'? ('$' number | '_' | name | number)
  Operand parseScalar(const Statement &statement) {
    Operand operand{.negated = accept("!")};
    if (accept(StringRef(&operandMark, 1))) {
      if (rest.consumeInteger(10, operand.slot) || operand.slot >= operandCount)
        fail("no such operand");
    } else if (rest.starts_with("-") || (!rest.empty() && llvm::isDigit(rest.front()))) {
      operand.slot = listing.slots++;
      listing.literals.emplace_back(operand.slot, parseNumber(statement));
    } else if (StringRef name = word(); name == "_") {
      operand.slot = sink;
    } else if (std::optional<Slot> slot = lookUp(&Scope::registers, current, name)) {
      operand.slot = *slot;
    } else if (name.empty()) {
      fail("expected an operand");
    } else {
      return {.kind = Operand::Kind::Name, .name = name.str()};
    }
    operand.elements = {operand.slot};
    return operand;
  }

  /// A decimal float takes the width of the instruction's last type, which is that of its sources.
  uint64_t parseNumber(const Statement &statement) {
    bool negative = accept("-");
    StringRef digits = word();
    if (digits.contains('.') && digits.ends_with_insensitive("e") && (accept("-") || accept("+")))
      digits = StringRef(digits.data(), word().end() - digits.data());
    uint64_t value = 0;
    bool isSingle = digits.starts_with_insensitive("0f");
    if (isSingle || digits.starts_with_insensitive("0d")) {
      if (digits.drop_front(2).getAsInteger(16, value))
        fail("bad float literal");
      return value ^ (static_cast<uint64_t>(negative) << (isSingle ? 31 : 63));
    }
    if (!digits.rtrim("uU").getAsInteger(0, value))
      return negative ? -value : value;
    double real = 0;
    if (digits.getAsDouble(real))
      fail("bad number");
    real = negative ? -real : real;
    if (!statement.modifiers.empty() && StringRef(statement.modifiers.back()).ends_with("64"))
      return llvm::bit_cast<uint64_t>(real);
    return llvm::bit_cast<uint32_t>(static_cast<float>(real));
  }

  void resolveBranches() {
    for (auto [statement, scope] : llvm::zip_equal(listing.statements, statementScopes)) {
      if (statement.opcode != "bra" || !statement.hasOperands("n"))
        continue;
      statement.target = lookUp(&Scope::labels, scope, statement.operands[0].name);
      if (!statement.target)
        fail("unknown label '" + statement.operands[0].name + "'");
    }
  }

  StringRef rest;
  unsigned operandCount;
  Slot carry;
  Slot sink;
  std::vector<Scope> scopes{1};
  unsigned current = 0;
  std::vector<unsigned> statementScopes;
  Listing listing;
  std::string problem;
};

} // namespace

llvm::Expected<Listing> parse(StringRef text, unsigned operands) {
  std::string plain = unescape(text);
  return Parser(plain, operands).parse();
}

} // namespace tritonc::ptx
