// A safetensors file is the length of its header in 8 bytes, that header in JSON, and the data.

#include "Checkpoint.h"

#include "Example.h"
#include "Json.h"

#include <cstring>
#include <set>

namespace llm {
namespace {

template <typename Value>
Value loadAt(const std::vector<char> &bytes, size_t index) {
  Value value;
  std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
  return value;
}

/// By way of fp32's bits, whose upper half is bf16.
std::vector<char> convert(const std::vector<char> &bytes, const std::string &dtype, bool asFp32) {
  bool isFp32 = dtype == "F32", isBf16 = dtype == "BF16";
  size_t count = bytes.size() / (isFp32 ? 4 : 2), size = asFp32 ? 4 : 2;
  std::vector<char> converted(count * size);
  for (size_t i = 0; i < count; ++i) {
    uint32_t bits = isFp32 ? loadAt<uint32_t>(bytes, i) : loadAt<uint16_t>(bytes, i);
    if (isBf16) {
      bits <<= 16;
    } else if (!isFp32) {
      example::Half half;
      half.bits = static_cast<uint16_t>(bits);
      float value = half;
      std::memcpy(&bits, &value, 4);
    }
    if (!asFp32)
      bits = (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    std::memcpy(&converted[i * size], &bits, size);
  }
  return converted;
}

} // namespace

Checkpoint::Checkpoint(const std::filesystem::path &folder) : folder(folder) {
  std::set<std::string> files = {"model.safetensors"};
  std::filesystem::path index = folder / "model.safetensors.index.json";
  if (!std::filesystem::exists(folder / *files.begin()) && std::filesystem::exists(index))
    reading(index, [&] {
      files.clear();
      Json json = readJson(index);
      for (std::string file : json.at("weight_map")) {
        if (file.find('/') != std::string::npos)
          throw std::runtime_error("`" + file + "` is outside the checkpoint's folder");
        files.insert(file);
      }
    });
  for (const std::string &file : files)
    reading(folder / file, [&] { readHeader(folder / file); });
}

void Checkpoint::readHeader(const std::filesystem::path &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw std::runtime_error("cannot open the file");
  uint64_t size = std::filesystem::file_size(path), length = 0;
  if (!file.read(reinterpret_cast<char *>(&length), 8) || length > size - 8 || length > 100'000'000)
    throw std::runtime_error("this is no safetensors file, or it is cut short");
  std::string text(length, 0);
  file.read(text.data(), static_cast<std::streamsize>(length));
  Json header = reading("the header", [&] { return Json::parse(text); });
  std::map<uint64_t, uint64_t> spans;
  for (const auto &item : header.items())
    if (item.key() != "__metadata__")
      reading("`" + item.key() + "`", [&] {
        const Json &entry = item.value();
        auto [first, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
        if (first > end || end > size - 8 - length)
          throw std::runtime_error("its data lies beyond the end of the file, which is cut short");
        auto next = spans.upper_bound(first);
        if (first < end && next != spans.end() && next->second < end)
          throw std::runtime_error("its data overlaps another tensor's");
        if (first < end)
          spans[end] = first;
        Entry parsed{path, entry.at("dtype"), entry.at("shape"), 8 + length + first, end - first};
        if (!entries.emplace(item.key(), parsed).second)
          throw std::runtime_error("another file has it too");
      });
}

std::vector<char> Checkpoint::take(const std::string &name, const Shape &shape, bool asFp32) {
  auto node = entries.extract(name);
  if (!node)
    throw std::runtime_error(folder.string() + ": the tensor `" + name + "` is missing");
  const Entry &entry = node.mapped();
  return reading(entry.file.string() + ": `" + name + "`", [&] {
    if (entry.shape != shape)
      throw std::runtime_error("its shape is " + Json(entry.shape).dump() +
                               ", but config.json makes it " + Json(shape).dump());
    if (entry.dtype != "F32" && entry.dtype != "BF16" && entry.dtype != "F16")
      throw std::runtime_error("the type " + entry.dtype + " is not supported");
    uint64_t size = entry.dtype == "F32" ? 4 : 2;
    for (int64_t side : shape)
      size *= side;
    if (size != entry.bytes)
      throw std::runtime_error("its data does not have the size of its shape");
    std::vector<char> bytes(size);
    std::ifstream file(entry.file, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(entry.offset));
    if (!file.read(bytes.data(), static_cast<std::streamsize>(size)))
      throw std::runtime_error("cannot read its data");
    if (entry.dtype != (asFp32 ? "F32" : "BF16"))
      bytes = convert(bytes, entry.dtype, asFp32);
    return bytes;
  });
}

void Checkpoint::requireAllTaken() const {
  for (const auto &[name, entry] : entries)
    // Early checkpoints store what follows from the config.
    if (name.find("rotary_emb.inv_freq") == std::string::npos)
      throw std::runtime_error(entry.file.string() + ": the model has no use for `" + name + "`");
}

} // namespace llm
