#include "Serialization.h"

#include "Plan/PlanJson.h"

#include <nlohmann/json.hpp>

namespace tritonc {
namespace {

/// MessagePack, unlike JSON's text, takes any bytes in a string.
using Tree = nlohmann::ordered_json;

std::string pack(const Tree &tree) {
  std::string bytes;
  Tree::to_msgpack(tree, bytes);
  return bytes;
}

Tree unpack(llvm::StringRef bytes) { return Tree::from_msgpack(bytes.begin(), bytes.end()); }

} // namespace

std::string serialize(const CompiledKernel &kernel) {
  Tree entries = Tree::array();
  for (const CompiledEntry &entry : kernel.entries)
    entries.push_back(Tree::array({toJson(entry.entry), entry.notes, entry.code}));
  return pack(Tree::array({entries, kernel.stages}));
}

CompiledKernel deserializeKernel(llvm::StringRef bytes) {
  Tree tree = unpack(bytes);
  CompiledKernel kernel{{}, tree[1]};
  for (const Tree &entry : tree[0])
    kernel.entries.push_back({entryPointFromJson(entry[0]), entry[1], entry[2]});
  return kernel;
}

std::string serialize(const Image &image) {
  Tree resources = Tree::array();
  for (const ResourceUse &use : image.resources)
    resources.push_back(Tree::array({use.symbol, use.registers, use.spillBytes, use.remarks}));
  return pack(Tree::array({image.binary, resources, image.assembly}));
}

Image deserializeImage(llvm::StringRef bytes) {
  Tree tree = unpack(bytes);
  Image image{tree[0], {}, tree[2]};
  for (const Tree &use : tree[1])
    image.resources.push_back({use[0], use[1], use[2], use[3]});
  return image;
}

} // namespace tritonc
