// An offload bundle is a magic string, a count, and an offset, a size and a name for each of its
// parts. The first part is the host's code, which is empty here.

#include "AMD/OffloadBundle.h"

#include "llvm/Object/OffloadBundle.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace tritonc::amd {

Expected<std::string> makeCompressedBundle(StringRef chip, StringRef codeObject) {
  constexpr uint64_t codeOffset = 4096;
  // Version 3 needs ROCm 7.
  constexpr uint16_t version = 2;

  std::string bundle = "__CLANG_OFFLOAD_BUNDLE__";
  raw_string_ostream os(bundle);
  support::endian::Writer writer(os, endianness::little);
  auto describePart = [&](StringRef name, uint64_t bytes) {
    writer.write<uint64_t>({codeOffset, bytes, name.size()});
    os << name;
  };
  writer.write<uint64_t>(2);
  describePart("host-x86_64-unknown-linux-gnu-", 0);
  describePart("hipv4-amdgcn-amd-amdhsa--" + chip.str(), codeObject.size());
  os.write_zeros(codeOffset - bundle.size()) << codeObject;

  auto compressed = object::CompressedOffloadBundle::compress(
      compression::Format::Zstd, *MemoryBuffer::getMemBuffer(bundle), version);
  if (!compressed)
    return compressed.takeError();
  return (*compressed)->getBuffer().str();
}

} // namespace tritonc::amd
