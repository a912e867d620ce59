#ifndef LLM_CHECKPOINT_H
#define LLM_CHECKPOINT_H

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace llm {

using Shape = std::vector<int64_t>;

/// The tensors in a folder's model.safetensors, or in the files that its index names. Everything
/// here throws if they are damaged or not as expected.
class Checkpoint {
public:
  explicit Checkpoint(const std::filesystem::path &folder);

  bool has(const std::string &name) const { return entries.count(name) != 0; }
  /// The bytes of a tensor of this shape, converted to fp32 or to bf16.
  std::vector<char> take(const std::string &name, const Shape &shape, bool asFp32);
  /// A tensor that is left over would have changed the model's results.
  void requireAllTaken() const;

private:
  struct Entry {
    std::filesystem::path file;
    std::string dtype;
    Shape shape;
    uint64_t offset, bytes;
  };

  void readHeader(const std::filesystem::path &path);

  std::filesystem::path folder;
  std::map<std::string, Entry> entries;
};

} // namespace llm

#endif
