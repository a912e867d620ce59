#ifndef TILEGPU_DIALECT_TD
#define TILEGPU_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def TileGPU_Dialect : Dialect {
  let name = "tilegpu";
  let cppNamespace = "::tritonc::tilegpu";
  let summary = "Where tiles live on a GPU, and when they move";
  let description = [{
    Adds layouts, shared memory, pipelines and barriers to the tile dialect, whose ops stay. A
    kernel's function holds all that a pass needs:

    | Attribute | Holds |
    |---|---|
    | `tilegpu.chip` | The chip's name |
    | `tilegpu.choices` | The choices that differ from their defaults. No pass changes them |
    | `tilegpu.launch` | The block, the cluster and the physical grid |
    | `tilegpu.occupancy` | How blocks share a multiprocessor |
    | `tilegpu.explicit` | Its author has scheduled it, in Gluon, and it takes `tilegpu-explicit-pipeline` |
    | `tilegpu.host`, on an argument | A hidden parameter: an integer or a tensor map that the host computes |
  }];
  let dependentDialects = ["::tritonc::tile::TileDialect"];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    /// Lets kernels name `chip`, which must outlive the context.
    void addChip(const Chip &chip) { chips[chip.name] = &chip; }
    const Chip *findChip(::llvm::StringRef name) const { return chips.lookup(name); }

  private:
    ::llvm::StringMap<const Chip *> chips;

  public:
  }];
}

class TileGPU_Attr<string name, string attrMnemonic> : AttrDef<TileGPU_Dialect, name> {
  let mnemonic = attrMnemonic;
}

class Count<string default = "0"> : DefaultValuedParameter<"unsigned", default>;
def Flag : DefaultValuedParameter<"bool", "false">;

def TileGPU_LayoutAttr : TileGPU_Attr<"Layout", "layout"> {
  let summary = "a tile's encoding: the flat index bit that each lane, warp and block bit sets";
  let description = [{
    Each entry is a power of two that no other entry has, or 0 where threads hold copies. With
    `blocks`, the blocks of a cluster hold one tile together. Such a tile can be loaded, computed
    with element by element, rearranged in place and stored. All else takes its `cluster_part`.
  }];
  let parameters = (ins "::mlir::DenseI32ArrayAttr":$lanes, "::mlir::DenseI32ArrayAttr":$warps,
                        OptionalParameter<"::mlir::DenseI32ArrayAttr">:$blocks);
  let assemblyFormat = "`<` `lanes` $lanes `warps` $warps (`blocks` $blocks^)? `>`";
  let genVerifyDecl = 1;
}

def TileGPU_AccessAttr : TileGPU_Attr<"Access", "access"> {
  let summary = "what the index analysis knows about a global access, whatever its layout";
  let description = [{
    Along `axis`, addresses are consecutive in runs of `contiguous` elements, runs of `aligned`
    elements may move as one vector, and the mask is constant over runs of `maskRun`. If `ragged`,
    it may instead turn from true to false once within such a run. The first `rotated` positions may
    hold a row's end and then its start. A load or store without this attribute moves single
    elements.
  }];
  let parameters = (ins "unsigned":$axis, "unsigned":$contiguous, "unsigned":$aligned,
                        "unsigned":$maskRun, Flag:$ragged, Count<>:$rotated);
  let assemblyFormat = "`<` struct(params) `>`";
}

def TileGPU_HostExprAttr : TileGPU_Attr<"HostExpr", "host"> {
  let summary = "an integer that the host computes at each launch";
  let description = [{
    A number, `arg(N)`, `grid(AXIS)`, `multiprocessors`, or an operator of the manifest with its
    operands, as in `#tilegpu.host<eq(rem(arg(0), 16), 0)>`.
  }];
  let parameters = (ins "::tritonc::HostExpr":$value);
  let hasCustomAssemblyFormat = 1;
}

def TileGPU_TensorMapAttr : TileGPU_Attr<"TensorMap", "tensor_map"> {
  let summary = "the strided array that a tensor map describes, innermost dimension first";
  let description = [{
    Strides count bytes, and the innermost dimension has none. The box and the swizzle follow from
    the ops that use the map. `format` is a `TensorMap::Format`. A map for im2col has a `window`: its
    lower corner, its upper corner and its element strides, in a row.
  }];
  let parameters = (ins "unsigned":$elementBytes, "HostExprAttr":$base,
      ArrayRefParameter<"HostExprAttr">:$extents, OptionalArrayRefParameter<"HostExprAttr">:$strides,
      OptionalArrayRefParameter<"HostExprAttr">:$window, Count<>:$format, Flag:$padsWithNaN);
  let assemblyFormat = [{
    `<` `bytes` $elementBytes `base` $base `extents` `[` $extents `]` (`strides` `[` $strides^ `]`)?
    (`window` `[` $window^ `]`)? (`format` $format^)? (`nan` $padsWithNaN^)? `>`
  }];
  let genVerifyDecl = 1;
}

def TileGPU_LaunchAttr : TileGPU_Attr<"Launch", "launch"> {
  let summary = "the shape of a launch";
  let description = [{
    `warps` counts those of all partitions. `registers` limits those that a thread starts with, and
    `residentWarps` asks that this many warps fit on one scheduler; 0 leaves either to the assembler.
    With `blocks`, the physical grid has one axis of that size, in place of the program's grid.
  }];
  let parameters = (ins "unsigned":$warps, Count<"1">:$clusterBlocks, Count<>:$registers,
      Count<>:$residentWarps, Count<>:$sharedBytes, OptionalParameter<"HostExprAttr">:$blocks);
  let assemblyFormat = "`<` struct(params) `>`";
}

def TileGPU_OccupancyAttr : TileGPU_Attr<"Occupancy", "occupancy"> {
  let summary = "how a kernel with dots fills a multiprocessor; an estimate, which changes no result";
  let description = [{
    `blocks` run together. The computing warps probably spill if `spills`, and otherwise have
    `spareRegisters` left. `hasRowsForMoreWarps` says that twice the warps could divide every
    product's rows, `stopsForArithmetic` that an innermost loop computes with a product's result, and
    `hasShortLoops` that the loops end too soon for producer warps to pay.
  }];
  let parameters = (ins "unsigned":$blocks, Flag:$spills, Count<>:$spareRegisters,
      Flag:$hasRowsForMoreWarps, Flag:$stopsForArithmetic, Flag:$hasShortLoops);
  let assemblyFormat = "`<` struct(params) `>`";
}

def TileGPU_PlacementAttr : TileGPU_Attr<"Placement", "placement"> {
  let summary = "where the elements of a tile lie in shared memory, if its author says so";
  let description = [{
    An element's offset is the XOR of `origin` and of the `offsets` of its flat index's bits. Each
    pair of `padding` then adds its second number for each multiple of its first. All count
    elements. `swizzleBytes` names the hardware's pattern, if the offsets have it.
  }];
  let parameters = (ins "::mlir::DenseI32ArrayAttr":$offsets, Count<>:$origin, Count<>:$swizzleBytes,
                        OptionalParameter<"::mlir::DenseI32ArrayAttr">:$padding);
  let assemblyFormat = "`<` struct(params) `>`";
}

def TileGPU_MemDescType : TypeDef<TileGPU_Dialect, "MemDesc"> {
  let mnemonic = "mem";
  let summary = "a tile in shared memory, or `slots` of them in a row";
  let description = [{
    Lines run along the `inner` axis, and are cut into panels of `panel` bytes, which TMA and
    `wgmma` swizzle if they are 32 to 128 bytes wide. Without panels it is plain memory, for
    mbarriers or to be reinterpreted. A `placement` overrides where the elements lie.
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tile, Count<>:$innerAxis, Count<>:$panelBytes,
                        Count<>:$slots, OptionalParameter<"PlacementAttr">:$placement);
  let builders = [TypeBuilder<(ins "::mlir::RankedTensorType":$tile, "unsigned":$innerAxis,
                                   "unsigned":$panelBytes, "unsigned":$slots), [{
    return $_get($_ctxt, tile, innerAxis, panelBytes, slots, PlacementAttr());
  }]>];
  let assemblyFormat = [{
    `<` $tile (`inner` $innerAxis^)? (`panel` $panelBytes^)? (`slots` $slots^)?
    (`at` $placement^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// `count` plain elements of `bits` bits, in each of `slots`.
    static MemDescType getPlain(::mlir::MLIRContext *context, unsigned bits, int64_t count,
                                unsigned slots);
    /// With 0, the type of one slot.
    MemDescType withSlots(unsigned slots) const;
    ::tritonc::SharedLayout getLayout() const { return {getInnerAxis(), getPanelBytes()}; }
    unsigned getElementBytes() const;
    /// Of one slot.
    unsigned getBytes() const;
    unsigned getTotalBytes() const { return std::max(getSlots(), 1U) * getBytes(); }
    /// From flat index to offset, in elements.
    ::tritonc::BitMatrix getOffsets() const;
    /// The same before the hardware's swizzle, which is what TMA and `wgmma` are given.
    ::tritonc::BitMatrix getPlainOffsets() const;
    /// The first element's offset before that swizzle.
    uint32_t getPlainOrigin() const;
    /// 32, 64 or 128; 0 for none.
    unsigned getSwizzleBytes() const;
  }];
}

def TileGPU_TmemType : TypeDef<TileGPU_Dialect, "Tmem"> {
  let mnemonic = "tmem";
  let summary = "a tile in tensor memory: the flat index bit that each bit of a position sets";
  let description = [{
    `lanes` has seven entries. `columns` counts in elements, so its first entries lie within one
    32-bit column if those are narrower. An entry of 0 leaves a gap, except that for the last two
    lane bits each warp has a copy. Index bits that no entry sets belong to other blocks.
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tile, "::mlir::DenseI32ArrayAttr":$lanes,
                        "::mlir::DenseI32ArrayAttr":$columns);
  let assemblyFormat = "`<` $tile `lanes` $lanes `columns` $columns `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// How many entries of `columns` lie within one column.
    unsigned getPackedBits() const;
    /// In columns.
    unsigned getWidth() const;
    /// Of the column that holds a flat index, from the tile's own.
    uint32_t getAddressOf(uint32_t index) const;
  }];
}

def TileGPU_RingType : TypeDef<TileGPU_Dialect, "Ring"> {
  let mnemonic = "ring";
  let summary = "a queue in shared memory, each of whose slots holds one of every member";
  let parameters = (ins ArrayRefParameter<"::tritonc::tilegpu::MemDescType">:$members);
  let assemblyFormat = "`<` $members `>`";
}

def TileGPU_TensorMapType : TypeDef<TileGPU_Dialect, "TensorMap"> {
  let mnemonic = "tensor_map";
  let summary = "a hidden kernel parameter that describes an array to TMA";
}

#endif
