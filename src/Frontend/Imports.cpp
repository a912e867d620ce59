// Finding modules: in the prelude, in the tables of builtins, and on disk.

#include "Builtins/Builtin.h"
#include "KernelLibrary.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

namespace path = llvm::sys::path;

Namespace &Evaluator::createNamespace(Namespace::Source source) {
  return namespaces.emplace_back(*this, std::move(source));
}

Namespace &Evaluator::getNestedNamespace(const ast::Stmt &definition, Namespace &outer) {
  // A class gets its namespace when it is defined.
  bool isClass = definition.kind == ast::Stmt::Kind::Class;
  if (isClass)
    outer.run(definition, definition.name);
  Namespace *space = nestedNamespaces.lookup(&definition);
  if (!space) {
    space = &createNamespace({.kind = Namespace::Kind::Function,
                              .name = definition.name.str(),
                              .body = definition.body,
                              .outer = outer.getSource().kind == Namespace::Kind::Class
                                           ? outer.getSource().outer
                                           : outer.getScope(),
                              .parameters = definition.parameters,
                              .isUserCode = true});
    nestedNamespaces[&definition] = space;
    space->execute();
  }
  return *space;
}

Namespace &Evaluator::loadFile(const SourceFile &file, std::string name, std::string directory) {
  const SourceLibrary::Tree &tree = library.parse(file);
  Namespace::Source source{.name = name,
                           .body = tree.body,
                           .directory = std::move(directory),
                           .isUserCode = !isPrelude(&file)};
  // The statements that did parse may mean something else without the others.
  if (!tree.errors.empty()) {
    source.syntaxError = tree.errors[0];
    source.body = {};
  }
  Namespace &module = createNamespace(std::move(source));
  if (!tree.errors.empty())
    module.failure = Error{.diagnostic = tree.errors[0], .isLocated = true};
  if (!isPrelude(&file)) {
    modules["=" + name] = &module;
    llvm::SmallString<256> absolute(file.getPath());
    (void)llvm::sys::fs::make_absolute(absolute);
    module.define("__file__", makeString(absolute.str().str()));
    if (path::filename(absolute) == "__init__.py")
      module.define("__path__", makeList({makeString(path::parent_path(absolute).str())}));
  }
  module.define("__name__", makeString(std::move(name)));
  return module;
}

Namespace &Evaluator::outlineFile(const SourceFile &file, std::string name, std::string directory) {
  Namespace *outline = outlines.lookup(&file);
  if (!outline)
    outline = outlines[&file] = &createNamespace(
        {.name = std::move(name), .directory = std::move(directory), .isUserCode = true});
  effects.assumeImported(*outline, file);
  return *outline;
}

/// The name under which Python knows a folder, going by the packages around it.
static std::string getPackageName(SourceLibrary &library, StringRef directory) {
  StringRef outer = path::parent_path(directory);
  bool isNested = path::has_parent_path(outer) && library.isPackage(outer);
  return (isNested ? getPackageName(library, outer) + "." : "") + path::filename(directory).str();
}

/// As in Python, the packages around a module run before it does.
void Evaluator::runModule(Namespace &module, StringRef file) {
  StringRef directory = path::parent_path(file);
  if (path::filename(file) == "__init__.py") {
    // Of PyTorch, only the helpers of generated kernels are worth reading.
    if (getPackageName(library, directory).starts_with("torch.") ||
        path::filename(directory) == "torch")
      return;
    directory = path::parent_path(directory);
  }
  if (path::has_parent_path(directory) && library.isPackage(directory))
    loadModule(path::parent_path(directory), path::filename(directory),
               getPackageName(library, directory));
  module.execute();
  if (!forHost)
    return;
  Value overrides =
      callWith(*getLibraryModule("_platform").find("find_overrides"), makeString(file.str()));
  for (const auto &[name, value] : overrides.as<Dict>()->getItems())
    module.define(*name.as<std::string>(), value);
}

Namespace &Evaluator::loadText(StringRef name, StringRef text) {
  Namespace *&module = modules[("text:" + text).str()];
  if (!module) {
    std::string path = fmt::format("<{} in {}>", name, path::filename(library.getMain().getPath()));
    module = &loadFile(*library.getSources().add(path, text), name.str(), "");
    if (const std::optional<Diagnostic> &error = module->getSource().syntaxError)
      throw Error{.diagnostic = *error, .isLocated = true};
    module->define("__file__", makeString(path));
    module->execute();
  }
  return *module;
}

std::string Evaluator::nameConstant(const Value &value) {
  size_t number = llvm::find_if(namedConstants,
                                [&](const Value &known) { return areIdentical(known, value); }) -
                  namedConstants.begin();
  auto *function = value.as<Function>();
  std::string name = fmt::format("{}__{}", function ? function->name : "constant", number);
  // `builtins` hides the names that start with an underscore.
  name = StringRef(name).ltrim('_').str();
  if (number == namedConstants.size()) {
    namedConstants.push_back(value);
    getLibraryModule("builtins").define(name, value);
  }
  return name;
}

Namespace &Evaluator::getMainModule() {
  if (Namespace *main = modules.lookup("__main__"))
    return *main;
  std::string file = library.examine(library.getMain().getPath()).canonical;
  bool isPackage = path::filename(file) == "__init__.py";
  Namespace &main = loadFile(library.getMain(), path::stem(library.getMain().getPath()).str(),
                             isPackage ? path::parent_path(file).str() : "");
  modules["__main__"] = modules[file] = &main;
  attempt(main.getScope(), {}, [&] { return runModule(main, file), Value(); });
  main.execute();
  return main;
}

Namespace *Evaluator::findLoadedModule(StringRef name) {
  return modules.lookup(("=" + name).str());
}

Namespace &Evaluator::getCallersModule() {
  for (const Frame *each = frame; each; each = each->caller)
    if (Namespace *module = getModule(*each->scope); module && module->getSource().isUserCode)
      return *module;
  return getMainModule();
}

Namespace *Evaluator::findLibraryModule(StringRef name) {
  Namespace *&module = modules[name];
  if (module)
    return module;
  if (const SourceFile *file = library.findPrelude(name))
    return module = &loadFile(*file, name == "_language" ? "triton.language" : name.str(), "");
  for (const BuiltinTable &table : getBuiltinTables()) {
    if (table.module != name)
      continue;
    if (!module)
      module = &createNamespace({.name = name.ltrim('_').str()});
    for (Builtin builtin : table.builtins) {
      builtin.qualifier = table.qualifier;
      module->define(builtin.name, Value::of(builtin));
    }
  }
  return module;
}

Namespace &Evaluator::getLibraryModule(StringRef name) { return *findLibraryModule(name); }

Namespace *Evaluator::loadModule(StringRef directory, StringRef name, std::string qualifiedName) {
  llvm::SmallString<256> stem(directory);
  path::append(stem, name);
  for (StringRef suffix : {"/__init__.py", ".py", ".tri", ""}) {
    std::string file = (stem + suffix).str();
    const SourceLibrary::Place &place = library.examine(file);
    if (suffix.empty() ? !place.isDirectory() : !place.isFile())
      continue;
    Namespace *&module = modules[place.canonical];
    if (suffix.empty())
      return module ? module
                    : module = &createNamespace({.name = qualifiedName, .directory = file});
    if (isPeeking && (module || defersImports))
      return module;
    if (module) {
      // The main file waits for its packages, which may import it.
      if (module == modules.lookup("__main__"))
        module->execute();
      return module;
    }
    llvm::Expected<const SourceFile *> text = library.getSources().load(file);
    if (!text)
      fail("{}", llvm::toString(text.takeError()));
    std::string submodules = suffix[0] == '/' ? stem.str().str() : "";
    if (isPeeking)
      return &outlineFile(**text, qualifiedName, submodules);
    module = &loadFile(**text, qualifiedName, submodules);
    (*getLibraryModule("_host").find("_imported_modules")->as<Namespace *>())
        ->define(place.canonical, Value::of(module));
    runModule(*module, place.canonical);
    effects.noteLoaded(place.canonical);
    return module;
  }
  return nullptr;
}

std::optional<Value> Evaluator::findSubmodule(Namespace &package, StringRef name) {
  StringRef directory = package.getSource().directory;
  std::string qualified = (package.getName() + "." + name).str();
  if (!directory.empty() && !findLoadedModule(qualified))
    rejectUnknown(getReplacedModules(*this).getBinding(qualified).value.value_or(Value()));
  if (Namespace *loaded = findLoadedModule(qualified);
      loaded && !directory.empty() && findLoadedModule(package.getName()) == &package &&
      loaded != modules.lookup("__main__"))
    return Value::of(loaded);
  uint64_t before = tick();
  Namespace *module = directory.empty() ? nullptr : loadModule(directory, name, qualified);
  // The first import of a submodule takes its name in the package from whatever had it.
  if (module && module->birth > before && package.getBinding(name).value && !defersImports)
    package.bind(name, {Value::of(module)});
  return module ? std::optional(Value::of(module)) : std::nullopt;
}

static std::string getDirectory(SourceRange range) {
  StringRef directory = path::parent_path(range.file->getPath());
  return directory.empty() ? "." : directory.str();
}

/// The modules of Python's library that have no stand-in, but are commonly imported.
static bool isStandard(StringRef name) {
  return llvm::is_contained(
      llvm::split(
          "__future__ argparse array ast asyncio atexit base64 bisect concurrent ctypes "
          "datetime decimal fractions gc glob hashlib heapq io json multiprocessing numbers "
          "pickle platform pprint queue random re shutil signal socket statistics "
          "string subprocess tempfile textwrap threading time traceback unittest uuid weakref",
          ' '),
      name);
}

static Value getSysPath(Evaluator &evaluator) {
  return *(*evaluator.getLibraryModule("_host").find("sys")->as<Namespace *>())->find("path");
}

/// The directories in which a top-level name is looked for, in order.
std::vector<std::string> Evaluator::getSearchPath(StringRef name, SourceRange from) {
  Value entries = getSysPath(*this);
  std::vector<std::string> roots;
  auto *list = entries.as<Sequence>();
  for (const Value &entry : list ? list->items : Values{entries}) {
    // With an unknown entry in front, only the user can tell where a module is.
    if (entry.is<Error>()) {
      llvm::append_range(roots, library.getOptions().importRoots);
      return roots;
    }
    if (auto *directory = entry.as<std::string>())
      roots.push_back(*directory);
  }
  // A package is known by its name, however many of its folders lack an `__init__.py`.
  std::string importer = isPrelude(from.file) ? "" : library.examine(getDirectory(from)).canonical;
  for (StringRef outer = importer; path::has_parent_path(outer); outer = path::parent_path(outer))
    if (path::filename(outer) == name)
      roots.push_back(path::parent_path(outer).str());
  // Only a script sees the files beside it. One in a package may be run as such.
  if (!importer.empty() && path::stem(from.file->getPath()) != name && !isStandard(name) &&
      (!library.isPackage(importer) ||
       importer == library.examine(library.getLastResort()).canonical))
    roots.push_back(importer);
  return roots;
}

std::optional<Value> Evaluator::findOnDisk(StringRef name, SourceRange from) {
  std::string key = ("^" + name).str();
  if (Namespace *imported = modules.lookup(key))
    return Value::of(imported);
  // As in Python, a plain folder counts only if nothing better has the name.
  std::optional<Value> folder;
  for (const std::string &root : getSearchPath(name, from)) {
    Namespace *module = loadModule(root, name, name.str());
    if (module && module->getSource().isUserCode) {
      if (!isPeeking)
        modules[key] = module;
      return Value::of(module);
    }
    if (module && !folder)
      folder = Value::of(module);
  }
  return folder;
}

Value Evaluator::importTopLevel(StringRef name, SourceRange from) {
  if (isPrelude(from.file) || name == "triton" || name == "builtins")
    if (Namespace *module = findLibraryModule(name))
      return Value::of(module);
  if (name == "tritonc")
    return Value::of(loadModule(builtInRoot, name, name.str()));
  if (forHost && !isPrelude(from.file))
    if (std::optional<Value> own =
            findAttribute(*getLibraryModule("_platform").find("modules"), name))
      return *own;
  if (std::optional<Value> standIn = getLibraryModule("_host").find(name))
    if (standIn->is<Namespace *>() && !name.starts_with("_"))
      return *standIn;
  rejectUnknown(getReplacedModules(*this).getBinding(name).value.value_or(Value()));
  if (std::optional<Value> module = findOnDisk(name, from))
    return *module;
  if (isStandard(name))
    return Value::of(
        &createNamespace({.kind = Namespace::Kind::PartialModule, .name = name.str()}));
  Error error = makeError(
      Error::Kind::NeedsHost,
      fmt::format("cannot find the module `{}`; if it holds kernel code, name the directory "
                  "that it is in with `-I`, or else set what it gives with `-D`",
                  name));
  if (Value entries = getSysPath(*this); entries.is<Error>())
    error.diagnostic.addNote(entries.as<Error>()->diagnostic.range,
                             "`sys.path` is unknown from here on, so only `-I` counts");
  throw error;
}

Value Evaluator::importMember(const Value &module, StringRef name) {
  try {
    return getAttribute(module, name);
  } catch (Error &error) {
    if (error.exceptionName == "AttributeError") {
      error.exceptionName = "ImportError";
      error.exception = nullptr;
    }
    throw;
  }
}

Value Evaluator::importModule(StringRef dotted, SourceRange from) {
  size_t dots = dotted.size() - dotted.ltrim('.').size();
  SmallVector<StringRef> parts;
  dotted.drop_front(dots).split(parts, '.', -1, /*KeepEmpty=*/false);
  Value module;
  if (dots == 0) {
    module = importTopLevel(parts.front(), from);
    // Of PyTorch, only the code for generated kernels is worth reading.
    if (dotted.starts_with("torch._inductor.runtime") && !forHost)
      module = findOnDisk("torch", from).value_or(module);
    parts.erase(parts.begin());
  } else {
    std::string directory = library.examine(getDirectory(from)).canonical;
    for (size_t i = 1; i < dots; ++i)
      directory = path::parent_path(directory).str();
    StringRef name = path::filename(directory);
    Namespace *package =
        loadModule(path::parent_path(directory), name, getPackageName(library, directory));
    if (!package)
      raise("ImportError", fmt::format("`{}` leads out of the file system", dotted));
    module = Value::of(package);
  }
  for (StringRef part : parts) {
    // A package may reuse the name of a submodule for what it imports from there.
    auto *package = module.as<Namespace *>();
    std::optional<Value> submodule = package ? findSubmodule(**package, part) : std::nullopt;
    try {
      module = submodule ? *submodule : importMember(module, part);
    } catch (Error &error) {
      if (error.exceptionName == "ImportError")
        error.exceptionName = "ModuleNotFoundError";
      throw;
    }
  }
  if (auto *space = module.as<Namespace *>(); space && (*space)->failure && !isPrelude(from.file)) {
    if (probing)
      throw Error(*(*space)->failure);
    if (Namespace *importer = getModule(*frame->scope); importer && !importer->failure)
      importer->failure = Error{.kind = Error::Kind::NeedsHost,
                                .diagnostic = (*space)->failure->diagnostic,
                                .isLocated = true};
  }
  return module;
}

/// Whether a top-level name is that of a copy of Triton, or of nothing that can be found.
static bool mayBeTriton(SourceLibrary &library, StringRef name, ArrayRef<std::string> roots) {
  for (const std::string &root : roots) {
    auto has = [&](StringRef rest) {
      return library.examine(fmt::format("{}/{}{}", root, name, rest)).isFile();
    };
    if (has("/__init__.py") || has(".py") || has(".tri"))
      return has("/runtime/jit.py");
  }
  return true;
}

Value Evaluator::import(const ast::Stmt &stmt, const ast::ImportName &item) {
  // A vendor's build of Triton has a name of its own, under which its parts are then imported too.
  if (stmt.kind == ast::Stmt::Kind::Import && item.alias == "triton" && !item.name.contains('.') &&
      mayBeTriton(library, item.name, getSearchPath(item.name, stmt.range)))
    modules.try_emplace(("^" + item.name).str(), &getLibraryModule("triton"));
  if (stmt.kind == ast::Stmt::Kind::Import)
    return importModule(item.alias.empty() ? getBoundName(stmt, item) : item.name, stmt.range);
  try {
    return importMember(importModule(stmt.name, stmt.range), item.name);
  } catch (Error &error) {
    // Projects pass Triton's modules on through one of their own, under the usual names.
    std::optional<Value> usual = getLibraryModule("builtins").find(("_" + item.name).str());
    if (error.kind != Error::Kind::NeedsHost || !usual || !usual->is<Namespace *>())
      throw;
    return *usual;
  }
}

Value Evaluator::peekModule(StringRef dotted, SourceRange from) {
  llvm::SaveAndRestore peeking(isPeeking, !defersImports);
  return attempt(std::make_shared<Scope>(), {}, [&] { return importModule(dotted, from); });
}

Value Evaluator::peekImport(const ast::Stmt &stmt, const ast::ImportName &item) {
  llvm::SaveAndRestore peeking(isPeeking, true);
  llvm::SaveAndRestore notProbing(probing, false);
  return attempt(std::make_shared<Scope>(), item.range, [&] {
    if (stmt.kind == ast::Stmt::Kind::Import) {
      if (item.alias.empty() && item.name.contains('.') && !defersImports)
        peekModule(item.name, stmt.range);
      return import(stmt, item);
    }
    Value module = importModule(stmt.name, stmt.range);
    auto *space = module.as<Namespace *>();
    std::optional<Value> member;
    if (space)
      member =
          isBuiltIn(module) ? (*space)->find(item.name) : (*space)->getBinding(item.name).value;
    return (member || !space ? member : findSubmodule(**space, item.name)).value_or(Value());
  });
}

void Evaluator::importAll(const ast::Stmt &stmt) {
  Value module = importModule(stmt.name, stmt.range);
  if (!module.is<Namespace *>())
    throwError(Error::Kind::NeedsHost,
               fmt::format("`{}` is host code, which is not run", stmt.name));
  Namespace &space = **module.as<Namespace *>();
  std::optional<Value> listed = space.find("__all__");
  Values names = listed && !listed->is<Error>() ? iterateInAnyOrder(*listed) : Values();
  for (StringRef name :
       listed && !listed->is<Error>() ? std::vector<StringRef>() : space.getNames())
    if (!name.starts_with("_"))
      names.push_back(makeString(name.str()));
  Namespace *here = frame->scope->space;
  if (!here)
    throwError(Error::Kind::NeedsHost, "this statement cannot be run at compile time");
  for (const Value &each : names) {
    std::string name = toString(each);
    std::optional<Value> value = findAttribute(module, name);
    // With an unknown `__all__`, a name that is here already may stay as it is.
    if (listed && listed->is<Error>() && here->getBinding(name).value && value &&
        !areIdentical(*here->getBinding(name).value, *value))
      value = listed;
    if (value)
      here->bind(name, {value, space.getBinding(name).doubt});
  }
  if (space.getSource().kind == Namespace::Kind::PartialModule || (!listed && space.getWildcard()))
    here->bind("*",
               {Value::of(makeError(Error::Kind::NeedsHost,
                                    fmt::format("`{}` is host code, which is not run", stmt.name),
                                    stmt.range))});
}

void Evaluator::executeImport(const ast::Stmt &stmt, const ast::ImportName &item) {
  if (item.name == "*")
    return importAll(stmt);
  // `import a.b` runs `a.b`, although it binds only `a`.
  if (stmt.kind == ast::Stmt::Kind::Import && item.alias.empty() && item.name.contains('.')) {
    auto load = [&] { return importModule(item.name, stmt.range); };
    probing ? load() : attempt(frame->scope, item.range, load);
  }
  // A name that is unknown in its module is still there to be imported.
  if (stmt.kind == ast::Stmt::Kind::ImportFrom && !isPrelude(stmt.range.file)) {
    Value module =
        attempt(frame->scope, item.range, [&] { return importModule(stmt.name, stmt.range); });
    auto *space = module.as<Namespace *>();
    std::optional<Value> member =
        space && !isBuiltIn(module) ? (*space)->find(item.name) : std::nullopt;
    bool hasUsual = getLibraryModule("builtins").find(("_" + item.name).str()).has_value();
    if (member && !(member->is<Error>() && (hasUsual || (*space)->getBinding(item.name).doubt)))
      return setVariable(getBoundName(stmt, item), *member);
  }
  setVariable(getBoundName(stmt, item), import(stmt, item));
}

std::optional<Value> Evaluator::findDefine(StringRef name) {
  std::optional<StringRef> text = library.useDefine(name);
  const ast::Expr *expr = text ? library.parseSnippet(*text) : nullptr;
  if (!expr)
    return text ? std::optional(makeString(text->str())) : std::nullopt;
  Value value = attempt(std::make_shared<Scope>(), {}, [&] { return evaluate(*expr); });
  return value.is<Error>() ? makeString(text->str()) : value;
}

} // namespace tritonc::frontend
