#ifndef TRITONC_TESTS_LOWERING_LOWEREDKERNEL_H
#define TRITONC_TESTS_LOWERING_LOWEREDKERNEL_H

#include "Layout/Layout.h"

#include <string>
#include <vector>

namespace tritonc::test {

/// The type of a tile in a hand-written tilegpu kernel.
struct TileType {
  std::vector<int64_t> shape;
  Layout layout;
  unsigned bits = 32;

  size_t size() const { return size_t{1} << layout.indexBits; }
  std::string element() const { return "i" + std::to_string(bits); }
  std::string text(const std::string &element) const;
  std::string text() const { return text(element()); }
};

/// A kernel of one block, with a row-major buffer for each tile that it loads or stores.
class LoweredKernel {
public:
  using Elements = std::vector<uint64_t>;

  LoweredKernel(std::string chip, unsigned warps) : chip(std::move(chip)), warps(warps) {}

  /// Defines the value `name`.
  void load(const std::string &name, const TileType &type, const Elements &elements);
  void add(const std::string &line) { body += line + "\n"; }
  void store(const std::string &name, const TileType &type);

  /// Lowers the kernel and emulates it. Gives each stored tile, or fails the test.
  std::vector<Elements> run();
  const std::string &text() const { return body; }

private:
  struct Buffer {
    unsigned elementBytes;
    std::vector<uint8_t> bytes;
    bool isOutput;
  };

  std::string addBuffer(const TileType &type, bool isOutput);

  std::string chip;
  unsigned warps;
  std::string body;
  std::vector<std::string> parameters;
  std::vector<Buffer> buffers;
};

} // namespace tritonc::test

#endif
