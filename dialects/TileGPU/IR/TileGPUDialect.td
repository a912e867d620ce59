#ifndef TILEGPU_DIALECT_TD
#define TILEGPU_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def TileGPU_Dialect : Dialect {
  let name = "tilegpu";
  let cppNamespace = "::tritonc::tilegpu";
  let summary = "Where tiles live on a GPU, and when they move";
  let description = [{
    Adds layouts, shared memory, pipelines and barriers to the tile dialect, whose ops stay.
  }];
  let dependentDialects = ["::tritonc::tile::TileDialect"];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

def TileGPU_LayoutAttr : AttrDef<TileGPU_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "a tile's encoding: the flat index bit that each lane bit and warp bit sets";
  let parameters = (ins "::mlir::DenseI32ArrayAttr":$lanes, "::mlir::DenseI32ArrayAttr":$warps);
  let assemblyFormat = "`<` `lanes` $lanes `warps` $warps `>`";
}

def TileGPU_AccessAttr : AttrDef<TileGPU_Dialect, "Access"> {
  let mnemonic = "access";
  let summary = "what the index analysis knows about a global access, whatever its layout";
  let description = [{
    Along `axis`, addresses are consecutive in runs of `contiguous` elements, runs of `aligned`
    elements may move as one vector, and the mask is constant over runs of `maskRun`.
  }];
  let parameters = (ins "unsigned":$axis, "unsigned":$contiguous, "unsigned":$aligned,
                        "unsigned":$maskRun);
  let assemblyFormat = "`<` struct(params) `>`";
}

def TileGPU_BufferType : TypeDef<TileGPU_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "a tile in shared memory, laid out as `SharedLayout` describes";
  let parameters = (ins "::mlir::RankedTensorType":$tile, "unsigned":$innerAxis,
                        "unsigned":$panelBytes);
  let assemblyFormat = "`<` $tile `,` `inner` $innerAxis `,` `panel` $panelBytes `>`";
  let extraClassDeclaration = [{
    ::tritonc::SharedLayout getLayout() const { return {getInnerAxis(), getPanelBytes()}; }
    unsigned getElementBytes() const;
    unsigned getBytes() const;
    /// From flat index to offset, in elements.
    ::tritonc::BitMatrix getOffsets() const;
  }];
}

def TileGPU_RingType : TypeDef<TileGPU_Dialect, "Ring"> {
  let mnemonic = "ring";
  let summary = "a queue in shared memory, each of whose slots holds one of every member";
  let parameters = (ins ArrayRefParameter<"::tritonc::tilegpu::BufferType">:$members);
  let assemblyFormat = "`<` $members `>`";
}

def TileGPU_TensorMapType : TypeDef<TileGPU_Dialect, "TensorMap"> {
  let mnemonic = "tensor_map";
  let summary = "a hidden kernel parameter that describes an array to the copy engine";
}

#endif
