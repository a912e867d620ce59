// Finding modules: in the prelude, in the tables of builtins, and on disk.

#include "Builtins/Builtin.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tritonc::frontend {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

Namespace &Evaluator::createNamespace(Namespace::Source source) {
  return namespaces.emplace_back(*this, std::move(source));
}

Namespace &Evaluator::getNestedNamespace(const ast::Stmt &definition, Namespace &outer) {
  Namespace *&space = nestedNamespaces[&definition];
  bool isClass = definition.kind == ast::Stmt::Kind::Class;
  if (!space)
    space = &createNamespace({.kind = isClass ? Namespace::Kind::Class : Namespace::Kind::Function,
                              .name = definition.name.str(),
                              .body = definition.body,
                              .outer = outer.getScope(),
                              .parameters = definition.parameters,
                              .isUserCode = true});
  return *space;
}

static std::string getCanonicalPath(const llvm::Twine &file) {
  llvm::SmallString<256> canonical;
  return fs::real_path(file, canonical) ? file.str() : canonical.str().str();
}

Namespace &Evaluator::loadFile(const SourceFile &file, std::string name, std::string directory) {
  const SourceLibrary::Tree &tree = library.parse(file);
  Namespace::Source source{.name = name,
                           .body = tree.body,
                           .directory = std::move(directory),
                           .isUserCode = !isPrelude(&file)};
  if (!tree.errors.empty())
    source.syntaxError = tree.errors[0];
  Namespace &module = createNamespace(std::move(source));
  module.define("__name__", makeString(std::move(name)));
  return module;
}

Namespace &Evaluator::getMainModule() {
  Namespace *&main = modules["__main__"];
  if (!main) {
    StringRef file = library.getMain().getPath();
    main = &loadFile(library.getMain(), path::stem(file).str(), "");
    modules[getCanonicalPath(file)] = main;
  }
  return *main;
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
    if (suffix.empty() ? !fs::is_directory(file) : !fs::is_regular_file(file))
      continue;
    Namespace *&module = modules[getCanonicalPath(file)];
    if (module)
      return module;
    if (suffix.empty())
      return module = &createNamespace({.name = qualifiedName, .directory = file});
    llvm::Expected<const SourceFile *> text = library.getSources().load(file);
    if (!text)
      fail("{}", llvm::toString(text.takeError()));
    return module = &loadFile(**text, qualifiedName, suffix[0] == '/' ? stem.str().str() : "");
  }
  return nullptr;
}

std::optional<Value> Evaluator::findSubmodule(Namespace &package, StringRef name) {
  StringRef directory = package.getSource().directory;
  std::string qualified = (package.getName() + "." + name).str();
  Namespace *module = directory.empty() ? nullptr : loadModule(directory, name, qualified);
  return module ? std::optional(Value::of(module)) : std::nullopt;
}

static std::string getDirectory(SourceRange range) {
  StringRef directory = path::parent_path(range.file->getPath());
  return directory.empty() ? "." : directory.str();
}

std::optional<Value> Evaluator::findOnDisk(StringRef name, SourceRange from) {
  std::vector<std::string> roots = library.getRoots();
  if (!isPrelude(from.file))
    roots.push_back(getDirectory(from));
  // A package is known by its name, however many of its folders lack an `__init__.py`.
  std::string importer = isPrelude(from.file) ? "" : getCanonicalPath(getDirectory(from));
  for (StringRef outer = importer; path::has_parent_path(outer); outer = path::parent_path(outer))
    if (path::filename(outer) == name)
      roots.push_back(path::parent_path(outer).str());
  // As in Python, a plain folder counts only if nothing better has the name.
  std::optional<Value> folder;
  for (const std::string &root : roots) {
    Namespace *module = loadModule(root, name, name.str());
    if (module && module->getSource().isUserCode)
      return Value::of(module);
    if (module && !folder)
      folder = Value::of(module);
  }
  return folder;
}

Value Evaluator::importTopLevel(StringRef name, SourceRange from) {
  if (isPrelude(from.file) || name == "triton" || name == "builtins")
    if (Namespace *module = findLibraryModule(name))
      return Value::of(module);
  if (std::optional<Value> standIn = getLibraryModule("_host").find(name))
    if (standIn->is<Namespace *>() && !name.starts_with("_"))
      return *standIn;
  if (std::optional<Value> module = findOnDisk(name, from))
    return *module;
  throwError(Error::Kind::NeedsHost,
             fmt::format("cannot find the module `{}`; if it holds kernel code, name the directory "
                         "that it is in with `-I`, or else set what it gives with `-D`",
                         name));
}

Value Evaluator::importMember(const Value &module, StringRef name) {
  try {
    return getAttribute(module, name);
  } catch (Error &error) {
    if (error.exceptionName == "AttributeError")
      error.exceptionName = "ModuleNotFoundError";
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
    if (dotted.starts_with("torch._inductor.runtime"))
      module = findOnDisk("torch", from).value_or(module);
    parts.erase(parts.begin());
  } else {
    std::string directory = getCanonicalPath(getDirectory(from));
    for (size_t i = 1; i < dots; ++i)
      directory = path::parent_path(directory).str();
    StringRef name = path::filename(directory);
    Namespace *package = loadModule(path::parent_path(directory), name, name.str());
    if (!package)
      raise("ImportError", fmt::format("`{}` leads out of the file system", dotted));
    module = Value::of(package);
  }
  for (StringRef part : parts) {
    // A package may reuse the name of a submodule for what it imports from there.
    auto *package = module.as<Namespace *>();
    std::optional<Value> submodule = package ? findSubmodule(**package, part) : std::nullopt;
    module = submodule ? *submodule : importMember(module, part);
  }
  return module;
}

Value Evaluator::import(const ast::Stmt &stmt, const ast::ImportName &item) {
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

std::optional<Value> Evaluator::findDefine(StringRef name) {
  for (const auto &[key, text] : llvm::reverse(library.getOptions().defines)) {
    if (key != name)
      continue;
    const ast::Expr *expr = library.parseSnippet(text);
    if (!expr)
      return makeString(text);
    Value value = attempt(std::make_shared<Scope>(), {}, [&] { return evaluate(*expr); });
    return value.is<Error>() ? makeString(text) : value;
  }
  return std::nullopt;
}

} // namespace tritonc::frontend
