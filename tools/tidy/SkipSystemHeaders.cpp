// A plugin for clang-tidy that limits the syntax tree to the declarations of our own files.
//
// clang-tidy reports nothing in system headers, yet a check that asks for a node's parent or for a
// name's uses walks all of them, and so reads the whole precompiled header. That takes several
// times as long as the checks themselves.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

namespace {

class ScopeSetter : public clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext &context) override {
    std::vector<clang::Decl *> own;
    // The precompiled header holds only third-party code, so its declarations can stay on disk.
    for (clang::Decl *declaration : context.getTranslationUnitDecl()->noload_decls())
      if (clang::SourceLocation where = declaration->getLocation();
          where.isValid() && !context.getSourceManager().isInSystemHeader(where))
        own.push_back(declaration);
    context.setTraversalScope(own);
  }
};

class SkipSystemHeaders : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &,
                                                        llvm::StringRef) override {
    return std::make_unique<ScopeSetter>();
  }
  bool ParseArgs(const clang::CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<SkipSystemHeaders> registration("skip-system-headers", "");

} // namespace
