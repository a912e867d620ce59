// The server has one thread. It looks for errors only while no message waits, a kernel at a time,
// so a burst of keystrokes costs one analysis and a question never waits for a whole one.

#include "LanguageServer/Server.h"

#include "Answers.h"
#include "Frontend/LargeStack.h"
#include "Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/LSP/Transport.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>

#include <poll.h>

namespace tritonc::lsp {
namespace {

namespace json = llvm::json;
using llvm::StringRef;
using Reply = llvm::lsp::Callback<json::Value>;

/// The members of every message that the server reads. LLVM's own types refuse the URI of a buffer
/// that was never saved, such as `untitled:Untitled-1`.
struct Parameters {
  std::string uri;
  int64_t version = 0;
  std::optional<std::string> text;
  llvm::lsp::Position position;
};

bool fromJSON(const json::Value &value, Parameters &result,
              json::Path path) { // NOLINT: LLVM's name
  json::ObjectMapper message(value, path);
  std::vector<llvm::lsp::TextDocumentContentChangeEvent> changes;
  if (!message || !message.mapOptional("position", result.position) ||
      !message.mapOptional("contentChanges", changes))
    return false;
  const json::Value *named = value.getAsObject()->get("textDocument");
  json::Value none = nullptr;
  json::ObjectMapper document(named ? *named : none, path.field("textDocument"));
  std::optional<int64_t> version;
  if (!document || !document.map("uri", result.uri) || !document.map("version", version) ||
      !document.map("text", result.text))
    return false;
  result.version = version.value_or(0);
  // The server asks for whole texts.
  if (!changes.empty())
    result.text = std::move(changes.back().text);
  return true;
}

bool hasInput(int milliseconds) {
  pollfd input{.fd = fileno(stdin), .events = POLLIN};
  return poll(&input, 1, milliseconds) != 0;
}

/// Calls `idle` before it waits for a message.
class Input : public llvm::lsp::JSONTransportInput {
public:
  explicit Input(std::function<void()> idle) : idle(std::move(idle)) {
    // A message in the stream's buffer would be hidden from `poll`.
    setvbuf(stdin, nullptr, _IONBF, 0);
  }

  bool hasError() const override { return file.hasError(); }
  bool isEndOfInput() const override { return file.isEndOfInput(); }
  llvm::LogicalResult readDelimitedMessage(std::string &) override { return llvm::failure(); }
  llvm::LogicalResult readStandardMessage(std::string &text) override {
    idle();
    return file.readStandardMessage(text);
  }

private:
  std::function<void()> idle;
  llvm::lsp::JSONTransportInputOverFile file{stdin};
};

class Server {
public:
  Server(const SessionOptions &options, const CodeGenerator &target)
      : options(options), target(target) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("shutdown", this, &Server::shutDown);
    handler.notification("textDocument/didOpen", this, &Server::change);
    handler.notification("textDocument/didChange", this, &Server::change);
    handler.notification("textDocument/didClose", this, &Server::close);
    handler.notification("textDocument/didSave", this, &Server::forget);
    handler.notification("workspace/didChangeWatchedFiles", this, &Server::forget);
    handler.method("textDocument/hover", this, &Server::answer<&Server::answerHover>);
    handler.method("textDocument/definition", this, &Server::answer<&Server::answerDefinition>);
    handler.method("textDocument/completion", this, &Server::answer<&Server::answerCompletion>);
    handler.method("textDocument/signatureHelp", this, &Server::answer<&Server::answerCall>);
  }

  /// Returns whether the editor has asked for a shutdown.
  bool run() {
    llvm::consumeError(transport.run(handler));
    return isShutDown;
  }

private:
  struct Document {
    std::string path;
    int64_t version = 0;
    std::unique_ptr<Analysis> analysis;
    bool isPublished = false;
  };

  void initialize(const llvm::lsp::NoParams &, Reply reply) {
    json::Object sync{{"openClose", true},
                      {"change", llvm::to_underlying(llvm::lsp::TextDocumentSyncKind::Full)},
                      {"save", true}};
    json::Object capabilities{
        {"textDocumentSync", std::move(sync)},
        {"hoverProvider", true},
        {"definitionProvider", true},
        {"completionProvider", json::Object{{"triggerCharacters", json::Array{"."}}}},
        {"signatureHelpProvider", json::Object{{"triggerCharacters", json::Array{"(", ","}}}}};
    reply(json::Object{{"capabilities", std::move(capabilities)},
                       {"serverInfo", json::Object{{"name", "tritonc"}}}});
  }

  void shutDown(const llvm::lsp::NoParams &, Reply reply) {
    isShutDown = true;
    documents.clear();
    reply(nullptr);
  }

  /// Any file may import any other.
  void forget(const llvm::lsp::NoParams & = {}) {
    for (Document &document : llvm::make_second_range(documents)) {
      document.analysis.reset();
      document.isPublished = false;
    }
  }

  void change(const Parameters &message) {
    if (!message.text)
      return;
    Document &document = documents[message.uri];
    auto parsed = llvm::expectedToOptional(llvm::lsp::URIForFile::fromURI(message.uri));
    document.path = parsed ? parsed->file().str() : message.uri;
    document.version = message.version;
    std::string &text = buffers[document.path] = *message.text;
    // To the protocol, as to Python, a carriage return on its own ends a line too.
    for (size_t at = 0; (at = text.find('\r', at)) != std::string::npos; ++at)
      if (text[at + 1] != '\n')
        text[at] = '\n';
    current = message.uri;
    forget();
  }

  void close(const Parameters &message) {
    auto found = documents.find(message.uri);
    if (found == documents.end())
      return;
    std::string path = found->second.path;
    documents.erase(found);
    if (llvm::none_of(documents, [&](auto &other) { return other.second.path == path; }))
      buffers.erase(path);
    forget();
    transport.notify("textDocument/publishDiagnostics",
                     json::Object{{"uri", message.uri}, {"diagnostics", json::Array()}});
  }

  /// Null for a config file, and for a text past the limit.
  Analysis *analyze(Document &document) {
    if (StringRef(document.path).ends_with(".json") || isTooLarge(document))
      return nullptr;
    if (!document.analysis)
      document.analysis = std::make_unique<Analysis>(document.path, buffers, options, target);
    return document.analysis.get();
  }

  bool isTooLarge(const Document &document) const {
    return buffers.at(document.path).size() > SourceManager::maxFileBytes;
  }

  template <json::Value (Server::*Question)(Analysis &, uint32_t)>
  void answer(const Parameters &message, Reply reply) {
    auto found = documents.find(message.uri);
    Analysis *analysis = found == documents.end() ? nullptr : analyze(found->second);
    reply(analysis ? (this->*Question)(*analysis, toOffset(analysis->getFile(), message.position))
                   : nullptr);
  }

  json::Value answerHover(Analysis &analysis, uint32_t offset) { return hover(analysis, offset); }
  json::Value answerDefinition(Analysis &analysis, uint32_t offset) {
    return locate(analysis, findDefinition(analysis, offset));
  }
  json::Value answerCompletion(Analysis &analysis, uint32_t offset) {
    return complete(analysis, offset);
  }
  json::Value answerCall(Analysis &analysis, uint32_t offset) {
    return helpWithCall(analysis, offset);
  }

  static llvm::lsp::Range toRange(const Analysis &analysis, SourceRange range) {
    const SourceFile &file = analysis.holds(range) ? analysis.getFile() : *range.file;
    return {toPosition(file, range.begin), toPosition(file, range.end)};
  }

  /// The editor's own spelling, if it has the file open. Nothing for a text that is in no file.
  std::optional<std::string> findUri(StringRef path) const {
    for (const auto &[uri, document] : documents)
      if (document.path == path || llvm::sys::fs::equivalent(document.path, path))
        return uri;
    llvm::SmallString<256> absolute(path);
    if (!llvm::sys::fs::exists(path) || llvm::sys::fs::make_absolute(absolute))
      return std::nullopt;
    llvm::sys::path::remove_dots(absolute);
    auto uri = llvm::expectedToOptional(llvm::lsp::URIForFile::fromFile(absolute));
    return uri ? std::optional(uri->uri().str()) : std::nullopt;
  }

  json::Value locate(const Analysis &analysis, SourceRange range) const {
    std::optional<std::string> uri = range.file ? findUri(range.file->getPath()) : std::nullopt;
    if (!uri)
      return nullptr;
    return json::Object{{"uri", *uri}, {"range", toRange(analysis, range)}};
  }

  /// One that lies in another file is shown at the call that leads there, or else at the top.
  json::Value convert(const Analysis &analysis, const Diagnostic &diagnostic) const {
    using Level = llvm::lsp::DiagnosticSeverity;
    static constexpr Level levels[] = {Level::Information, Level::Warning, Level::Error};
    std::string message = diagnostic.message;
    std::vector<Diagnostic::Note> notes = diagnostic.notes;
    SourceRange shown = diagnostic.range;
    if (shown.file && !analysis.holds(shown)) {
      notes.insert(notes.begin(), {shown, message});
      message = fmt::format("{}:{}: {}", llvm::sys::path::filename(shown.file->getPath()).str(),
                            shown.file->getLineColumn(shown.begin).line, message);
    }
    json::Array related;
    for (const Diagnostic::Note &note : notes) {
      if (!analysis.holds(shown))
        shown = note.range;
      if (json::Value place = locate(analysis, note.range); place != nullptr)
        related.push_back(json::Object{{"location", place}, {"message", toUtf8(note.message)}});
      else
        message += "\n" + note.message;
    }
    return json::Object{
        {"range", analysis.holds(shown) ? toRange(analysis, shown) : llvm::lsp::Range()},
        {"severity", llvm::to_underlying(levels[llvm::to_underlying(diagnostic.severity)])},
        {"source", "tritonc"},
        {"message", toUtf8(message)},
        {"relatedInformation", std::move(related)}};
  }

  /// Gives up, to go on later, as soon as a message arrives.
  void publish(const std::string &uri, Document &document) {
    // Python with no kernel is another server's business.
    StringRef text = buffers.at(document.path);
    bool isOurs = !StringRef(document.path).ends_with(".py") || text.contains("triton") ||
                  text.contains("jit");
    json::Array diagnostics;
    if (Analysis *analysis = isOurs ? analyze(document) : nullptr) {
      while (analysis->advance())
        if (hasInput(0))
          return;
      for (const Diagnostic &diagnostic : analysis->getDiagnostics())
        diagnostics.push_back(convert(*analysis, diagnostic));
    } else if (isOurs && isTooLarge(document)) {
      diagnostics.push_back(
          json::Object{{"range", llvm::lsp::Range()},
                       {"source", "tritonc"},
                       {"message", "this file is larger than the limit of 16 MiB"}});
    }
    document.isPublished = true;
    transport.notify("textDocument/publishDiagnostics",
                     json::Object{{"uri", uri},
                                  {"version", document.version},
                                  {"diagnostics", std::move(diagnostics)}});
  }

  /// The file that is being typed comes at once, and the others after a pause.
  void useIdleTime() {
    constexpr int pauseMilliseconds = 300;
    if (auto found = documents.find(current);
        found != documents.end() && !found->second.isPublished && !hasInput(0))
      publish(current, found->second);
    int pause = pauseMilliseconds;
    for (auto &[uri, document] : documents) {
      if (document.isPublished)
        continue;
      if (hasInput(std::exchange(pause, 0)))
        return;
      publish(uri, document);
    }
  }

  const SessionOptions &options;
  const CodeGenerator &target;
  llvm::lsp::JSONTransport transport{std::make_unique<Input>([this] { useIdleTime(); }),
                                     llvm::outs()};
  llvm::lsp::MessageHandler handler{transport};
  Buffers buffers;
  /// By URI.
  std::map<std::string, Document> documents;
  std::string current;
  bool isShutDown = false;
};

} // namespace

llvm::Error serve(const SessionOptions &options, const CodeGenerator &target) {
  bool wasShutDown = false;
  shareLargeStack([&] { wasShutDown = Server(options, target).run(); });
  if (wasShutDown)
    return llvm::Error::success();
  return llvm::createStringError("the editor has left without a `shutdown` request");
}

} // namespace tritonc::lsp
