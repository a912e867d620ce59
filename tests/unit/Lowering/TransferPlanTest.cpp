#include "TileGPU/Lowering/TransferPlan.h"

#include <catch2/catch.hpp>

using namespace tritonc;
using namespace tritonc::tilegpu;
using Kind = TransferPlan::Kind;

/// The cost of moving `bytes` a thread in 16-byte instructions with no bank conflict.
static unsigned idealCost(unsigned bytes) { return bytes / 16 * (1 + 4); }

/// A 16x64 accumulator of one warp's matrix instructions.
static const Layout kFragments{10, BitMatrix({2, 4, 64, 128, 256}), {}};

TEST_CASE("matrix fragments become rows with matrix stores and vector loads") {
  Transfer write{kFragments, 2, /*allowsMatrices=*/true};
  Transfer read{blockedLayout({16, 64}, 1, 8, {32, 1}), 2, /*allowsMatrices=*/true};
  BitMatrix offsets = chooseOffsets(write, read, 1023);
  CHECK(offsets.inverse());
  CHECK(planTransfer(write, offsets).cost == idealCost(64));
  CHECK(planTransfer(read, offsets).cost == idealCost(64));
}

TEST_CASE("a swizzled buffer is read with matrix loads along either axis") {
  Transfer read{kFragments, 2, /*allowsMatrices=*/true};
  TransferPlan plain = planTransfer(read, SharedLayout{1, 128}.offsets({16, 64}, 2));
  CHECK(plain.kind == Kind::Matrices);
  CHECK(plain.cost == idealCost(64));
  TransferPlan transposed = planTransfer(read, SharedLayout{0, 32}.offsets({16, 64}, 2));
  CHECK(transposed.kind == Kind::TransposedMatrices);
  CHECK(transposed.cost == idealCost(64));
}

TEST_CASE("factors are read without conflicts from banks that serve scattered lanes together") {
  static constexpr uint32_t of32Banks[] = {1, 2, 20}, of64Banks[] = {1, 2, 12, 20};
  ReadBanks banks = GENERATE(ReadBanks{128, of32Banks}, ReadBanks{256, of64Banks});
  unsigned side = GENERATE(16, 32), depth = GENERATE(32, 64, 128, 256);
  CAPTURE(banks.bytes, side, depth);
  // Lanes go down the rows of a matrix instruction, and then along its depth in runs of 16 bytes.
  Layout fragments{llvm::Log2_32(32 * depth), {}, {}};
  for (unsigned lane = 1; lane < 64; lane *= 2)
    fragments.lanes.append(lane < side ? lane * depth : lane / side * 8);
  Transfer write{blockedLayout({32, depth}, 1, 8, {64, 1}), 2};
  Transfer read{.layout = fragments, .elementBytes = 2, .banks = banks};
  BitMatrix offsets = chooseOffsets(write, read, 32 * depth - 1);
  CHECK(offsets.inverse());
  CHECK(planTransfer(write, offsets).cost == idealCost(depth));
  CHECK(planTransfer(read, offsets).cost == idealCost(depth));
}

TEST_CASE("a transposition has no bank conflicts") {
  Transfer write{blockedLayout({32, 32}, 1, 1, {32, 32}), 4};
  Transfer read{blockedLayout({32, 32}, 0, 1, {32, 32}), 4};
  CHECK(planTransfer(read, BitMatrix::identity(10)).cost == 1 + 32);
  BitMatrix offsets = chooseOffsets(write, read, 1023);
  CHECK(planTransfer(write, offsets).cost == 1 + 1);
  CHECK(planTransfer(read, offsets).cost == 1 + 1);
}
