#include "tritonc/Runtime/Npy.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tritonc {
namespace {

constexpr llvm::StringLiteral magic = "\x93NUMPY";

/// The header is a Python dict with three known keys, so finding a key is parsing enough.
llvm::StringRef findValue(llvm::StringRef header, llvm::StringRef key) {
  return header.split(key).second.split(':').second.ltrim();
}

/// 0 if the type is not a plain little-endian number.
unsigned getElementBytes(llvm::StringRef type) {
  unsigned bytes = 0;
  if (type.size() < 3 || !llvm::StringRef("<|=").contains(type[0]) ||
      !llvm::StringRef("biufV").contains(type[1]) || type.drop_front(2).getAsInteger(10, bytes))
    return 0;
  return bytes;
}

std::string getNumpyName(char kind, unsigned bytes) {
  if (kind == 'b')
    return "bool";
  const char *family = kind == 'f' ? "float" : kind == 'i' ? "int" : kind == 'u' ? "uint" : "void";
  return fmt::format("{}{}", family, 8 * bytes);
}

bool parseShape(llvm::StringRef text, std::vector<uint64_t> &shape) {
  if (!text.consume_front("("))
    return false;
  while (!(text = text.ltrim(", ")).starts_with(")"))
    if (text.consumeInteger(10, shape.emplace_back()))
      return false;
  return true;
}

/// Returns what is wrong with the file, or nothing.
std::string parse(llvm::StringRef bytes, NpyArray &array) {
  if (!bytes.consume_front(magic) || bytes.size() < 6)
    return "it is not a .npy file";
  bool isShort = bytes[0] == 1;
  size_t length = isShort ? llvm::support::endian::read16le(bytes.data() + 2)
                          : llvm::support::endian::read32le(bytes.data() + 2);
  bytes = bytes.drop_front(isShort ? 4 : 6);
  llvm::StringRef header = bytes.take_front(length);
  if (header.size() < length || !parseShape(findValue(header, "shape"), array.shape))
    return "its header is damaged";
  array.type =
      findValue(header, "descr").substr(1).take_until([](char c) { return c == '\'' || c == '"'; });
  array.isColumnMajor = findValue(header, "fortran_order").starts_with("True");

  uint64_t size = getElementBytes(array.type);
  if (size == 0)
    return "its elements are not little-endian integers, floats or booleans";
  for (uint64_t side : array.shape)
    size = llvm::SaturatingMultiply(size, side);
  if (bytes.size() - length < size)
    return fmt::format("its shape needs {} bytes, but it has {}", size, bytes.size() - length);
  array.data = bytes.substr(length, size);
  return "";
}

} // namespace

llvm::Expected<NpyArray> NpyArray::read(llvm::StringRef path) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  NpyArray array;
  std::string problem = file ? parse((*file)->getBuffer(), array) : file.getError().message();
  if (!problem.empty())
    return llvm::createStringError("cannot read " + path + ": " + problem);
  return array;
}

std::string NpyArray::serialize() const {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}",
                                   type, isColumnMajor ? "True" : "False", fmt::join(shape, ", "),
                                   shape.size() == 1 ? "," : "");
  size_t preamble = magic.size() + 4;
  header.resize(llvm::alignTo(preamble + header.size() + 1, 64) - preamble, ' ');
  header.back() = '\n';
  std::string versionAndLength = {1, 0, static_cast<char>(header.size()),
                                  static_cast<char>(header.size() >> 8)};
  return magic.str() + versionAndLength + header + data;
}

llvm::Error NpyArray::checkHolds(DType element) const {
  bool isNumpyFloat = element == DType::Fp16 || element == DType::Fp32 || element == DType::Fp64;
  unsigned bytes = getElementBytes(type);
  if (element == DType::Void ||
      (bytes == element.getByteWidth() && (type[1] == 'f') == isNumpyFloat))
    return llvm::Error::success();
  char kind = isNumpyFloat ? 'f' : element.isBool() ? 'b' : element.isSigned() ? 'i' : 'u';
  return llvm::createStringError(
      fmt::format("the array holds {}, but {} needs {}", getNumpyName(type[1], bytes),
                  element.getPointer().str(), getNumpyName(kind, element.getByteWidth())));
}

} // namespace tritonc
