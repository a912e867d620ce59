#include "Emulator/Print.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

using llvm::StringRef;

namespace tritonc::emulator {

void print(const Thread &thread, StringRef text) {
  llvm::raw_ostream *output = thread.grid().launch.output;
  (output ? *output : llvm::outs()) << text;
}

std::string formatPrint(Thread &thread, StringRef format,
                        llvm::function_ref<uint64_t(unsigned)> next) {
  std::string text;
  llvm::raw_string_ostream out(text);
  while (true) {
    StringRef literal = format.take_until([](char c) { return c == '%'; });
    out << literal;
    format = format.drop_front(literal.size());
    if (format.empty())
      return text;
    size_t last = format.find_first_not_of("-+ #.0123456789hl", 1);
    std::string field = format.take_front(last + 1).str();
    char conversion = last == StringRef::npos ? '\0' : format[last];
    format = format.drop_front(field.size());
    if (conversion == '%')
      out << '%';
    else if (StringRef("aAeEfFgG").contains(conversion))
      out << llvm::format(field.c_str(), llvm::bit_cast<double>(next(8)));
    else if (conversion == 's' || conversion == 'p')
      out << llvm::format(field.c_str(), reinterpret_cast<const char *>(next(8)));
    else if (!StringRef("cdiouxX").contains(conversion))
      thread.fail("bad conversion '" + field + "' in the format of a print");
    else if (StringRef(field).contains('l'))
      out << llvm::format(field.c_str(), next(8));
    else
      out << llvm::format(field.c_str(), static_cast<uint32_t>(next(4)));
  }
}

} // namespace tritonc::emulator
