// The methods of strings, lists, dicts and integers that compile-time code tends to use.

#include "Builtin.h"

namespace tritonc::frontend {

static Value hasAffix(Call &call) {
  StringRef text = call.string("self");
  Values affixes = call["affix"].is<Sequence>() ? call.items("affix") : Values{call["affix"]};
  return makeBool(llvm::any_of(affixes, [&](const Value &affix) {
    return call.name == "startswith" ? text.starts_with(toString(affix))
                                     : text.ends_with(toString(affix));
  }));
}

static Values splitText(Call &call, StringRef separator, int64_t limit) {
  SmallVector<StringRef> pieces;
  if (separator.empty()) {
    requireAscii(call.string("self"));
    for (StringRef rest = call.string("self").ltrim(); !rest.empty(); rest = rest.ltrim()) {
      pieces.push_back(limit-- == 0 ? rest : rest.take_until(llvm::isSpace));
      rest = rest.drop_front(pieces.back().size());
    }
  } else {
    call.string("self").split(pieces, separator, std::clamp<int64_t>(limit, -1, INT32_MAX));
  }
  spendOperations(pieces.size());
  Values texts;
  for (StringRef piece : pieces)
    texts.push_back(makeString(piece.str()));
  return texts;
}

static Value joinTexts(StringRef separator, const Values &pieces) {
  std::string text;
  for (auto [index, piece] : llvm::enumerate(pieces)) {
    rejectUnknown(piece);
    std::string added = (index ? separator.str() : "") + toString(piece);
    spendCharacters(added.size());
    text += added;
  }
  return makeString(std::move(text));
}

static Value replace(Call &call) {
  if (call.string("old").empty())
    call.reject("old", "a string that is not empty");
  return joinTexts(call.string("new"), splitText(call, call.string("old"), -1));
}

static Value format(Call &call) {
  Values pieces;
  int64_t next = 0;
  for (StringRef rest = call.string("self"); !rest.empty();) {
    spendOperations(1);
    if (rest.starts_with("{{") || rest.starts_with("}}") || !rest.starts_with("{")) {
      pieces.push_back(makeString(rest.take_front().str()));
      rest = rest.drop_front(rest.starts_with("{{") || rest.starts_with("}}") ? 2 : 1);
      continue;
    }
    auto [field, tail] = rest.drop_front().split('}');
    auto [name, specification] = field.split(':');
    if (field.find_first_of("{[!") != StringRef::npos || name.contains('.'))
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
    int64_t index = next++;
    Value value = name.empty() || !name.getAsInteger(10, index)
                      ? foldSubscript(call["values"], makeInteger(index))
                      : foldSubscript(call["named"], makeString(name.str()));
    pieces.push_back(makeString(call.evaluator.format(value, specification)));
    rest = tail;
  }
  return joinTexts("", pieces);
}

static Value changeCase(Call &call) {
  StringRef text = call.string("self");
  requireAscii(text);
  return makeString(call.name == "lower" ? text.lower() : text.upper());
}

static Value strip(Call &call) {
  StringRef text = call.string("self");
  StringRef characters = call.has("chars") ? call.string("chars") : " \t\n\v\f\r";
  requireAscii(call.has("chars") ? characters : text);
  text = call.name == "rstrip" ? text : text.ltrim(characters);
  return makeString((call.name == "lstrip" ? text : text.rtrim(characters)).str());
}

ArrayRef<Builtin> getStringMethods() {
  static constexpr Builtin table[] = {
      {"startswith", "self, affix", hasAffix},
      {"endswith", "self, affix", hasAffix},
      {"lower", "self", changeCase},
      {"upper", "self", changeCase},
      {"strip", "self, chars=None", strip},
      {"lstrip", "self, chars=None", strip},
      {"rstrip", "self, chars=None", strip},
      {"isdigit", "self",
       [](Call &call) {
         return makeBool(call.flag("self") && llvm::all_of(call.string("self"), llvm::isDigit));
       }},
      {"split", "self, sep=None, maxsplit=-1",
       [](Call &call) {
         return makeList(
             splitText(call, call.has("sep") ? call.string("sep") : "", call.integer("maxsplit")));
       }},
      {"join", "self, items",
       [](Call &call) { return joinTexts(call.string("self"), call.items("items")); }},
      {"replace", "self, old, new", replace},
      {"format", "self, /, *values, **named", format},
  };
  return table;
}

static Value extend(Call &call) {
  Values added = call.name == "append" ? Values{call["item"]} : call.items("items");
  call.evaluator.checkStorable(makeTuple(added));
  Sequence &list = *call["self"].as<Sequence>();
  if (list.kind != Sequence::Kind::List)
    call.reject("self", "a list");
  call.evaluator.willChange(call["self"]);
  llvm::append_range(list.items, added);
  return {};
}

static Value findIndex(Call &call) {
  for (auto [index, item] : llvm::enumerate(call.items("self")))
    if (foldComparison(ast::Operator::Eq, item, call["item"]))
      return makeInteger(static_cast<int64_t>(index));
  raise("ValueError", describe(call["item"]) + " is not in the sequence");
}

ArrayRef<Builtin> getListMethods() {
  static constexpr Builtin table[] = {
      {"append", "self, item", extend},
      {"extend", "self, items", extend},
      {"index", "self, item", findIndex},
      {"copy", "self", [](Call &call) { return withParts(call["self"], call.items("self")); }},
  };
  return table;
}

static Value listEntries(Call &call) {
  using Kind = DictView::Kind;
  Kind kind = call.name == "items"  ? Kind::Items
              : call.name == "keys" ? Kind::Keys
                                    : Kind::Contents;
  return Value::of(DictView{kind, call["self"]});
}

static Value get(Call &call) {
  rejectUnknown(call["self"]);
  const Value *value = call["self"].as<Dict>()->find(call["key"]);
  return value ? *value : call["default"];
}

static Value update(Call &call) {
  Value toDict = *call.evaluator.getLibraryModule("_python").find("dict");
  for (const Value &source : {call.evaluator.callWith(toDict, call["items"]), call["named"]})
    for (const auto &[key, value] : source.as<Dict>()->getItems()) {
      call.evaluator.setItem(call["self"], key, value);
    }
  return {};
}

ArrayRef<Builtin> getDictMethods() {
  static constexpr Builtin table[] = {
      {"keys", "self", listEntries},
      {"values", "self", listEntries},
      {"items", "self", listEntries},
      {"get", "self, key, default=None", get},
      {"update", "self, items=(), /, **named", update},
      {"copy", "self",
       [](Call &call) {
         return call.evaluator.applyBinary(ast::Operator::BitOr, call["self"], Value::of(Dict()));
       }},
  };
  return table;
}

static Value countBits(Call &call) {
  Integer size = asInteger(call["self"])->abs();
  return makeInteger(call.name == "bit_length" ? size.getActiveBits() : size.popcount());
}

ArrayRef<Builtin> getIntegerMethods() {
  static constexpr Builtin table[] = {{"bit_length", "self", countBits},
                                      {"bit_count", "self", countBits}};
  return table;
}

} // namespace tritonc::frontend
