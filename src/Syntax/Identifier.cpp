#include "Identifier.h"

#include "llvm/ADT/ScopeExit.h"

#include <fmt/format.h>
#include <utf8proc.h>

namespace tritonc::ast {

static bool isNameCharacter(utf8proc_int32_t character) {
  constexpr utf8proc_int32_t middleDot = 0xB7;
  utf8proc_category_t category = utf8proc_category(character);
  // Letters, marks, digits and letter-like numbers are adjacent categories.
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || character == middleDot;
}

llvm::Expected<std::string> normalizeIdentifier(llvm::StringRef word) {
  for (llvm::StringRef rest = word; !rest.empty();) {
    utf8proc_int32_t character = 0;
    utf8proc_ssize_t length = utf8proc_iterate(rest.bytes_begin(), std::ssize(rest), &character);
    if (length < 0)
      return llvm::createStringError("this name is not UTF-8; save the file in that encoding");
    if (!isNameCharacter(character))
      return llvm::createStringError(
          fmt::format("the character U+{:04X} is not part of Python's syntax", character));
    rest = rest.drop_front(length);
  }
  utf8proc_uint8_t *normal = utf8proc_NFKC(llvm::StringRef(word.str()).bytes_begin());
  if (!normal)
    llvm::report_bad_alloc_error("cannot normalize a name");
  llvm::scope_exit release([&] { std::free(normal); });
  return std::string(reinterpret_cast<const char *>(normal));
}

} // namespace tritonc::ast
