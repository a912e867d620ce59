#include "CText.h"

#include "HeaderGen/HeaderGen.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

#include <dlfcn.h>

namespace tritonc {
namespace {

using Kind = HostExpr::Kind;

constexpr size_t lineWidth = 100;

/// Of C23, C++23 and GNU's dialects.
constexpr llvm::StringLiteral keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "restrict return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned "
    "using virtual void volatile wchar_t while xor xor_eq";

/// What compilers and the standard headers define as plain macros.
constexpr llvm::StringLiteral macros =
    "BIG_ENDIAN BUFSIZ BYTE_ORDER CHAR_BIT EDOM EOF ERANGE FD_SETSIZE HUGE_VAL I INFINITY "
    "LITTLE_ENDIAN M_E M_LN10 M_LN2 M_LOG2E M_PI NAN NFDBITS NULL complex errno imaginary linux "
    "noreturn sched_priority stderr stdin stdout unix";

/// The stubs' own parameters and variables.
constexpr llvm::StringLiteral locals = "arg backend grid gx gy gz launch maps parameters shape "
                                       "stream values workspace workspace_bytes";

bool isAmong(llvm::StringRef words, llvm::StringRef name) {
  return llvm::is_contained(llvm::split(words, ' '), name);
}

bool isReserved(llvm::StringRef name) {
  bool isLimit = name.ends_with("_MAX") || name.ends_with("_MIN") || name.ends_with("_WIDTH");
  bool isOfType = llvm::any_of(
      llvm::split("INT_ INT8 INT16 INT32 INT64 INTMAX INTPTR UINT SIZE_ RAND_ LONG_ FLT_ DBL_",
                  ' '),
      [&](llvm::StringRef prefix) { return name.starts_with(prefix); });
  bool isType = name == "size_t" ||
                ((name.starts_with("int") || name.starts_with("uint")) && name.ends_with("_t"));
  return isAmong(macros, name) || (isLimit && isOfType) || isType || name.starts_with("__") ||
         name.starts_with_insensitive("tritonc_") || name.starts_with_insensitive("trc_");
}

bool isInStandardLibrary(const std::string &name) {
  // A lookup in libm searches libc as well.
  static void *library = dlopen("libm.so.6", RTLD_LAZY);
  return name == "main" || name == "assert" || name == "std" ||
         (library && dlsym(library, name.c_str()));
}

/// Replaces what is not printable UTF-8, and breaks up what would end a comment or be a trigraph.
std::string toCommentLine(llvm::StringRef line) {
  std::string safe;
  for (const llvm::UTF8 *next = line.bytes_begin(); next < line.bytes_end();) {
    const llvm::UTF8 *first = next;
    llvm::UTF32 code = 0;
    if (llvm::convertUTF8Sequence(&next, line.bytes_end(), &code, llvm::strictConversion) !=
        llvm::conversionOK)
      next = first + 1, code = 0;
    char last = safe.empty() ? ' ' : safe.back();
    if ((last == '*' && code == '/') || (last == '/' && code == '*') ||
        (last == '?' && code == '?'))
      safe += ' ';
    if (llvm::sys::unicode::isPrintable(code))
      safe.append(first, next);
    else
      safe += ' ';
  }
  return llvm::StringRef(safe).rtrim().str();
}

struct Operator {
  Kind kind;
  const char *text;
  bool isInfix = false;
};

constexpr Operator operators[] = {{Kind::Add, "trc_add"},
                                  {Kind::Sub, "trc_sub"},
                                  {Kind::Mul, "trc_mul"},
                                  {Kind::Div, "trc_div"},
                                  {Kind::Rem, "trc_rem"},
                                  {Kind::FloorDiv, "trc_floordiv"},
                                  {Kind::CeilDiv, "trc_cdiv"},
                                  {Kind::Min, "trc_min"},
                                  {Kind::Max, "trc_max"},
                                  {Kind::BitAnd, "trc_bitand"},
                                  {Kind::ShiftLeft, "trc_shl"},
                                  {Kind::BitLength, "trc_bit_length"},
                                  {Kind::Select, "trc_select"},
                                  {Kind::Not, "trc_not"},
                                  {Kind::Equal, "==", true},
                                  {Kind::Less, "<", true},
                                  {Kind::LessEqual, "<=", true},
                                  {Kind::And, "&&", true},
                                  {Kind::Or, "||", true},
                                  {Kind::Mod, "trc_mod"},
                                  {Kind::BitOr, "trc_bitor"},
                                  {Kind::BitXor, "trc_bitxor"},
                                  {Kind::SquareRoot, "trc_isqrt"},
                                  {Kind::FloatAdd, "trc_fadd"},
                                  {Kind::FloatSub, "trc_fsub"},
                                  {Kind::FloatMul, "trc_fmul"},
                                  {Kind::FloatDiv, "trc_fdiv"},
                                  {Kind::FloatFloorDiv, "trc_ffloordiv"},
                                  {Kind::FloatMod, "trc_fmod"},
                                  {Kind::FloatEqual, "trc_feq"},
                                  {Kind::FloatLess, "trc_flt"},
                                  {Kind::FloatOfInteger, "trc_float"},
                                  {Kind::FloatOfFp32, "trc_float_of_fp32"},
                                  {Kind::FloatFloor, "trc_floor"}};

const Operator *findOperator(const HostExpr &expr) {
  const auto *found =
      llvm::find_if(operators, [&](auto &entry) { return entry.kind == expr.kind(); });
  return found == std::end(operators) ? nullptr : found;
}

} // namespace

std::string whyNameIsTaken(llvm::StringRef name) {
  if (name.empty() || llvm::isDigit(name[0]) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return "not a C identifier";
  if (isAmong(keywords, name))
    return "a keyword of C or C++";
  if (isInStandardLibrary(name.str()))
    return "a name in the C library";
  return isReserved(name) ? "reserved" : "";
}

namespace headergen {

void CodeWriter::addLine(llvm::StringRef contents) {
  if (contents.starts_with("}"))
    --depth;
  text.append(contents.starts_with("#") ? 0 : 2 * (depth - contents.starts_with("case ")), ' ');
  text += contents;
  text += '\n';
  if (contents.ends_with("{"))
    ++depth;
}

void CodeWriter::list(const std::string &head, llvm::ArrayRef<std::string> items,
                      llvm::StringRef tail, llvm::StringRef separator) {
  std::string wrapped = head;
  size_t column = 2 * depth + head.size();
  for (const std::string &item : items) {
    std::string piece = item + (&item == &items.back() ? tail : separator).str();
    std::string gap = &item == items.begin() ? "" : " ";
    if (column + gap.size() + piece.size() > lineWidth) {
      gap = "\n" + std::string(2 * depth + 4, ' ');
      column = -1;
    }
    wrapped += gap + piece;
    column += gap.size() + piece.size();
  }
  addLine(items.empty() ? wrapped + tail.str() : wrapped);
}

void CodeWriter::comment(llvm::StringRef contents) {
  std::string indent(2 * depth, ' ');
  const char *opener = "/*";
  for (llvm::StringRef line : llvm::split(contents.rtrim(), '\n')) {
    std::string safe = toCommentLine(line);
    text += indent + std::exchange(opener, " *") + (safe.empty() ? "" : " ") + safe + '\n';
  }
  if (contents.rtrim().contains('\n'))
    text += indent;
  else
    text.pop_back();
  text += " */\n";
}

std::string quote(llvm::StringRef text) {
  std::string literal = "\"";
  for (char c : text) {
    if (c == '"' || c == '\\' || c == '?')
      literal += '\\';
    literal += llvm::isPrint(c) ? std::string(1, c) : fmt::format("\\{:03o}", uint8_t(c));
  }
  return literal + '"';
}

std::string toParameterName(llvm::StringRef name) {
  std::string ascii;
  for (char c : name)
    ascii += llvm::isASCII(c) ? std::string(1, c) : fmt::format("x{:02x}", uint8_t(c));
  if (isAmong(keywords, ascii) || isAmong(locals, ascii) || isAmong(macros, ascii))
    return ascii + "_";
  bool isCompilers = ascii.size() > 1 && ascii[0] == '_' && llvm::isUpper(ascii[1]);
  return isReserved(ascii) || isCompilers ? "p_" + ascii : ascii;
}

std::string printAsC(const HostExpr &expr, const std::vector<std::string> &arguments) {
  if (expr == INT64_MIN)
    return "INT64_MIN";
  if (expr.kind() == Kind::GridSize || expr.kind() == Kind::Multiprocessors)
    return expr.kind() == Kind::GridSize ? fmt::format("launch.grid[{}]", expr.value())
                                         : "launch.multiprocessors";
  const Operator *op = findOperator(expr);
  if (!op)
    return expr.str(arguments);

  std::vector<std::string> operands;
  for (const HostExpr &operand : expr.operands()) {
    const Operator *inner = findOperator(operand);
    std::string text = printAsC(operand, arguments);
    bool isComparisonInLogic = op->kind >= Kind::And && operand.kind() < Kind::And;
    bool isChain = op->kind >= Kind::And && operand.kind() == op->kind;
    bool isBare = !op->isInfix || !inner || !inner->isInfix || isComparisonInLogic || isChain;
    operands.push_back(isBare ? text : "(" + text + ")");
  }
  if (op->isInfix)
    return fmt::format("{} {} {}", operands[0], op->text, operands[1]);
  return fmt::format("{}({})", op->text, llvm::join(operands, ", "));
}

} // namespace headergen
} // namespace tritonc
