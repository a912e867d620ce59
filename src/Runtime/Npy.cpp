#include "Runtime/Npy.h"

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

/// 0 if the type is not a plain number.
unsigned getElementBytes(llvm::StringRef type) {
  unsigned bytes = 0;
  if (type.size() < 3 || !llvm::StringRef("<>|=").contains(type[0]) ||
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

/// Turns big-endian elements into little-endian ones, or back.
void swapIfBigEndian(std::string &data, llvm::StringRef type) {
  if (!type.starts_with(">") || type[1] == 'V')
    return;
  unsigned bytes = getElementBytes(type);
  for (auto element = data.begin(); element != data.end(); element += bytes)
    std::reverse(element, element + bytes);
}

/// The column-major form of a row-major array. That is also the row-major form of a column-major
/// array of the reversed shape.
std::string transpose(llvm::StringRef data, llvm::ArrayRef<uint64_t> shape, unsigned elementBytes) {
  struct Axis {
    uint64_t size, strideBytes, index = 0;
  };
  std::vector<Axis> axes;
  uint64_t stride = elementBytes;
  for (uint64_t size : llvm::reverse(shape))
    if (size > 1)
      axes.push_back({size, std::exchange(stride, stride * size)});

  std::string result;
  result.reserve(data.size());
  for (uint64_t offset = 0; result.size() < data.size();) {
    result += data.substr(offset, elementBytes);
    for (Axis &axis : llvm::reverse(axes)) {
      offset += axis.strideBytes;
      if (++axis.index < axis.size)
        break;
      offset -= axis.size * axis.strideBytes;
      axis.index = 0;
    }
  }
  return result;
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
    return "its elements are not integers, floats or booleans";
  for (uint64_t side : array.shape)
    size = llvm::SaturatingMultiply(size, side);
  if (bytes.size() - length < size)
    return fmt::format("its shape needs {} bytes, but it has {}", size, bytes.size() - length);
  bytes = bytes.substr(length, size);
  std::vector<uint64_t> reversed(array.shape.rbegin(), array.shape.rend());
  array.data =
      array.isColumnMajor ? transpose(bytes, reversed, getElementBytes(array.type)) : bytes.str();
  swapIfBigEndian(array.data, array.type);
  return "";
}

} // namespace

bool NpyArray::isNpyFile(llvm::StringRef bytes) { return bytes.starts_with(magic); }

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
  std::string elements = isColumnMajor ? transpose(data, shape, getElementBytes(type)) : data;
  swapIfBigEndian(elements, type);
  return magic.str() + versionAndLength + header + elements;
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
