// A query goes the way of a launch (Dispatcher.cpp), but reads the guards from tables that also
// hold their text:
//
//   check the arguments, and ask the library about the stream's device
//   if (the first case was built for them) note its grid and its variants
//   ...
//   conditions = {{n % 16 == 0, "n % 16 == 0"}, ...}, each once, though many guards have it
//   guards = {0, 1, -1, 0, -1, ...}
//   variants = {{label, symbol, shared memory, its place in guards}, ...}
//
// The tables are local variables. Static ones would stay in a program that is built with -O0.

#include "VariantQuery.h"

#include "Plan/Guards.h"
#include "Plan/Versions.h"

#include "llvm/ADT/StringMap.h"

namespace tritonc::headergen {
namespace {

std::string getProbeName(llvm::StringRef id) { return "tritonc_" + id.str() + "_probe"; }

std::string declareProbe(llvm::StringRef id, bool split) {
  return fmt::format("{}void {}(int kernel, int backend, tritonc_stream stream, trc_query *query)",
                     split ? "" : "TRITONC_INLINE ", getProbeName(id));
}

/// The guards of all of a kernel's variants, as rows of C.
struct GuardTables {
  void add(const EntryPoint &entry, const std::vector<std::string> &arguments,
           const std::vector<std::string> &names) {
    std::vector<int> guard;
    for (const HostExpr &condition : listConditions(entry.guard)) {
      std::string text = condition.str(names);
      auto [found, isNew] = numbers.try_emplace(text, conditions.size());
      if (isNew)
        conditions.push_back(
            fmt::format("{{({}) != 0, {}}},", printAsC(condition, arguments), quote(text)));
      guard.push_back(found->second);
    }
    guard.push_back(-1);
    auto [start, isNew] = starts.try_emplace(guard, guards.size());
    if (isNew)
      for (int number : guard)
        guards.push_back(std::to_string(number));
    variants.push_back(fmt::format("{{{}, {}, {}, {}}},", quote(entry.label), quote(entry.symbol),
                                   entry.sharedBytes, start->second));
  }

  std::vector<std::string> conditions, guards, variants;
  llvm::StringMap<int> numbers;
  std::map<std::vector<int>, size_t> starts;
};

void writeTable(CodeWriter &out, const char *declaration, llvm::ArrayRef<std::string> rows) {
  out.line("const {}[] = {{", declaration);
  for (const std::string &row : rows)
    out.line("{}", row);
  out.line("}};");
}

/// What a launch that takes this one of `cases` has tried: its earlier versions, which it found
/// to fail, and then its entry points.
std::vector<EntryPoint> listTried(llvm::ArrayRef<LaunchCase> cases, const LaunchCase &taken) {
  const auto &step = std::get<LaunchStep>(taken.steps.back());
  std::vector<EntryPoint> tried;
  for (const LaunchCase &earlier : cases.take_front(&taken - cases.data()))
    if (earlier.preference == taken.preference && earlier.config == taken.config &&
        std::get<LaunchStep>(earlier.steps.back()).constants == step.constants)
      tried.push_back(standInForVersion(earlier.condition));
  llvm::append_range(tried, step.entries);
  return tried;
}

void writeFinder(CodeWriter &out, const Stub &stub, size_t number, llvm::StringRef id) {
  std::vector<std::string> parameters = {"tritonc_variant *tritonc_answer", "int backend",
                                         "tritonc_stream stream", "const uint32_t *grid"};
  llvm::append_range(parameters, stub.declarations);
  out.list("TRITONC_INLINE tritonc_status " + stub.prefix + "_find_variant(", parameters, ") {");
  out.line("trc_query launch;");
  out.line("trc_clear_answer(tritonc_answer);");
  writeLaunchChecks(out, stub);
  out.line("{}({}, backend, stream, &launch);", getProbeName(id), number);

  std::vector<std::string> arguments = listArguments(stub),
                           names = getSlotNames(stub.function.parameters);
  GuardTables tables;
  for (auto [image, cases] : llvm::enumerate(stub.function.cases)) {
    for (const LaunchCase &launchCase : cases) {
      const auto &step = std::get<LaunchStep>(launchCase.steps.back());
      std::vector<EntryPoint> tried = listTried(cases, launchCase);
      out.line("if (!launch.count && launch.image == {} && ({}) != 0)", image,
               printAsC(getCaseTest(stub, launchCase), arguments));
      std::vector<std::string> operands = {"&launch", std::to_string(launchCase.config),
                                           std::to_string(tables.variants.size()),
                                           std::to_string(tried.size()), "grid"};
      for (const HostExpr &side : step.grid.value_or(std::array<HostExpr, 3>()))
        operands.push_back(printAsC(side, arguments));
      out.list("  trc_take_case(", operands, ");");
      for (const EntryPoint &entry : tried)
        tables.add(entry, arguments, names);
    }
  }
  // C has no empty arrays.
  if (tables.conditions.empty())
    tables.conditions.emplace_back("{true, NULL}");
  writeTable(out, "trc_condition trc_conditions", tables.conditions);
  out.list("const int trc_guards[] = {", tables.guards, "};");
  writeTable(out, "trc_variant trc_variants", tables.variants);
  out.line("return trc_answer(&launch, trc_variants, trc_guards, trc_conditions, tritonc_answer);");
  out.line("}}\n");
}

} // namespace

std::vector<PublicFunction> listVariantQueries(const Stub &stub) {
  std::vector<Operation> operations;
  auto add = [&](const char *suffix, llvm::ArrayRef<const char *> sides) {
    Operation &operation = operations.emplace_back(Operation{
        suffix,
        {"tritonc_variant *tritonc_answer", "tritonc_stream stream"},
        {"tritonc_answer", "stream"},
        operations.empty() ? "Tells which variant such a launch takes, and starts nothing." : ""});
    for (const char *side : sides) {
      operation.parameters.push_back(std::string("uint32_t ") + side);
      operation.arguments.emplace_back(side);
    }
    llvm::append_range(operation.parameters, stub.declarations);
    llvm::append_range(operation.arguments, stub.names);
  };
  if (!stub.function.gridText.empty())
    add("_which_variant", {});
  add("_grid_which_variant", {"gx", "gy", "gz"});

  auto writeBody = [&stub](CodeWriter &out, const Operation &operation, const std::string &kind) {
    bool hasGrid = llvm::StringRef(operation.suffix).starts_with("_grid");
    if (hasGrid)
      out.line("const uint32_t grid[3] = {{gx, gy, gz}};");
    std::vector<std::string> arguments = {"tritonc_answer", kind, "stream",
                                          hasGrid ? "grid" : "NULL"};
    llvm::append_range(arguments, stub.names);
    out.list("return " + stub.prefix + "_find_variant(", arguments, ");");
  };
  std::vector<PublicFunction> queries =
      bindOperations(stub.plan, stub.function.name, operations, writeBody, {});
  for (PublicFunction &query : queries)
    query.isAlwaysInline = true;
  return queries;
}

void writeProbe(CodeWriter &out, llvm::ArrayRef<const Stub *> kernels, llvm::StringRef id,
                bool split) {
  std::vector<std::string> functions;
  for (const Stub *stub : kernels)
    functions.push_back("&" + stub->prefix + "_function");
  out.line("{} {{", declareProbe(id, split));
  out.list("const trc_function *const functions[] = {", functions, "};");
  out.line("trc_launch launch;");
  out.line("memset(query, 0, sizeof *query);");
  out.line("query->image = trc_begin(&launch, functions[kernel], backend, stream);");
  out.line("query->target = launch.function->images[query->image].target;");
  out.line("query->multiprocessors = launch.multiprocessors;");
  out.line("query->max_rows = launch.backend->max_rows;");
  out.line("query->shared_bytes = launch.loaded ? launch.loaded->shared_bytes : UINT32_MAX;");
  out.line("query->config = launch.config;");
  out.line("query->status = trc_end(&launch);");
  out.line("}}\n");
}

void writeVariantFinders(CodeWriter &out, llvm::ArrayRef<const Stub *> kernels, llvm::StringRef id,
                         bool split) {
  out.line("{};\n", declareProbe(id, split));
  for (auto [number, stub] : llvm::enumerate(kernels))
    writeFinder(out, *stub, number, id);
}

} // namespace tritonc::headergen
