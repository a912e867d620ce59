#ifndef TRITONC_CONFIG_JSON_H
#define TRITONC_CONFIG_JSON_H

#include "Diagnostics/Diagnostics.h"

namespace tritonc {

/// A value of a JSON file that people write. Unlike a JSON library's, it remembers where it was
/// written, so that a wrong value is reported at its line.
struct Json {
  enum class Kind : uint8_t { Null, Bool, Integer, Float, String, Array, Object };

  Kind kind = Kind::Null;
  SourceRange range;
  /// Also a Bool's value.
  int64_t integer = 0;
  double real = 0;
  /// A String's contents, with escapes resolved. Expressions are parsed from here.
  SourceRange text;
  /// An Array's elements, or an Object's members in the order written.
  std::vector<Json> children;
  /// The name of a member.
  SourceRange key;

  bool is(Kind other) const { return kind == other; }
  llvm::StringRef getString() const { return text.getText(); }
  llvm::StringRef getKey() const { return key.getText(); }
  /// An Object's member, or null.
  const Json *find(llvm::StringRef name) const;
  /// An Array's elements, or else the value itself.
  llvm::ArrayRef<Json> asList() const;

  /// Reports an error unless the value is of this kind; `what` names it.
  bool expect(Kind expected, const llvm::Twine &what, DiagnosticEngine &diagnostics) const;
  /// Reports each member whose name is not known, with the nearest that is.
  bool expectKeys(llvm::ArrayRef<llvm::StringRef> known, DiagnosticEngine &diagnostics) const;
};

/// Parses JSON, allowing comments, trailing commas and a byte-order mark.
std::optional<Json> parseJson(const SourceFile &file, SourceManager &sources,
                              DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif
