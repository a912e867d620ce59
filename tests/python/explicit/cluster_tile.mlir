// out = x + index, on a tile of 256 numbers that a cluster of four blocks holds together. The first
// bit of a block's rank picks the half, and the second makes copies, of which only one may store.

#shared = #tilegpu.layout<lanes [2, 4, 8, 16, 32] warps [64] blocks [128, 0]>
!pointer = !tile.ptr<f32>
!pointers = tensor<256x!pointer, #shared>
!indices = tensor<256xi32, #shared>
!numbers = tensor<256xf32, #shared>

func.func @relay(%x: !pointer, %out: !pointer, %tiles: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 2, clusterBlocks = 4>} {
  %index = tile.range 0 : !indices
  %xs = tile.splat %x : (!pointer) -> !pointers
  %sources = tile.addptr %xs, %index : (!pointers, !indices) -> !pointers
  %values = tile.load %sources from !pointers -> !numbers
  %offsets = arith.sitofp %index : !indices to !numbers
  %sums = arith.addf %values, %offsets : !numbers
  %outs = tile.splat %out : (!pointer) -> !pointers
  %targets = tile.addptr %outs, %index : (!pointers, !indices) -> !pointers
  tile.store %targets, %sums : !pointers, !numbers
  return
}
