#include "Sketches.h"

namespace tritonc::frontend {

static Value getMark() { return Value::of(std::string("<sketch>")); }

void addSketches(const ast::Expr &expr, const Value &unknown, Values &aliases) {
  if (expr.kind == ast::Expr::Kind::IfElse) {
    addSketches(expr[1], unknown, aliases);
    return addSketches(expr[2], unknown, aliases);
  }
  NoBudget unlimited;
  Value sketch = Value::of(Dict());
  Dict &dict = *sketch.as<Dict>();
  dict.set(getMark(), unknown);
  bool isSpelled = expr.kind == ast::Expr::Kind::Dict;
  for (size_t i = 0; isSpelled && i < expr.operands.size(); i += 2) {
    isSpelled = expr.operands[i] && expr[i].kind == ast::Expr::Kind::String;
    if (isSpelled)
      dict.set(Value::of(expr[i].text.str()), unknown);
  }
  aliases.push_back(isSpelled ? sketch : unknown);
}

bool isSketch(const Value &value) { return value.is<Dict>() && value.as<Dict>()->find(getMark()); }

bool copyDicts(const Value &value, Values &copies) {
  if (auto *unknown = value.as<Error>())
    return unknown->aliases && llvm::all_of(*unknown->aliases, [&](const Value &alias) {
             return copyDicts(alias, copies);
           });
  copies.push_back(copyOneOf<Dict>(value));
  return value.is<Dict>();
}

} // namespace tritonc::frontend
