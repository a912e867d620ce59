#ifndef TILE_DIALECT_TD
#define TILE_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tritonc::tile";
  let summary = "What one Triton program computes, with no layouts and no vendors";
  let description = [{
    A kernel is one `func.func` with every helper inlined. Values are scalars or tiles: ranked
    tensors whose sides are powers of two. Arithmetic comes from `arith` and `math`, control flow
    from `scf`. Operands of an elementwise op have one shape, so every broadcast is an op.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::mlir::func::FuncDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

def Tile_PointerType : TypeDef<Tile_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "a 64-bit address in global memory";
  let parameters = (ins "::mlir::Type":$pointee);
  let assemblyFormat = "`<` $pointee `>`";
  let builders = [TypeBuilderWithInferredContext<(ins "::mlir::Type":$pointee), [{
    return $_get(pointee.getContext(), pointee);
  }]>];
}

class Tile_ScalarOrTile<list<Type> elements>
    : AnyTypeOf<!listconcat(elements, [RankedTensorOf<elements>])>;

def Tile_Scalar : AnyTypeOf<[AnySignlessInteger, AnyFloat, Tile_PointerType]>;
def Tile_Tile : RankedTensorOf<[AnySignlessInteger, AnyFloat, Tile_PointerType]>;
def Tile_Value : AnyTypeOf<[Tile_Scalar, Tile_Tile]>;
def Tile_Pointers : Tile_ScalarOrTile<[Tile_PointerType]>;
def Tile_Integers : Tile_ScalarOrTile<[AnySignlessInteger]>;
def Tile_Floats : Tile_ScalarOrTile<[AnyFloat]>;
def Tile_Mask : Tile_ScalarOrTile<[I1]>;

// Cases are numbered in order and print in lower case.
class Tile_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases), I32EnumAttrCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::tritonc::tile";
}

def Tile_Cache : Tile_Enum<"Cache", "cache modifier", ["Default", "CA", "CG", "CS", "CV", "WB", "WT"]>;
def Tile_Eviction : Tile_Enum<"Eviction", "eviction policy", ["Normal", "First", "Last"]>;
def Tile_Ordering : Tile_Enum<"Ordering", "memory ordering", ["Relaxed", "Acquire", "Release", "AcqRel"]>;
def Tile_Scope : Tile_Enum<"Scope", "who sees an atomic's ordering", ["Block", "Device", "System"]>;
def Tile_AtomicKind : Tile_Enum<"AtomicKind", "atomic update",
    ["Add", "FAdd", "And", "Or", "Xor", "Max", "Min", "UMax", "UMin", "Exchange"]>;
def Tile_Rounding : Tile_Enum<"Rounding", "rounding mode", ["NearestEven", "TowardZero"]>;
def Tile_Precision : Tile_Enum<"Precision", "how a dot reads f32 operands", ["IEEE", "TF32"]>;
def Tile_HintKind : Tile_Enum<"HintKind", "promised property", ["Divisibility", "Contiguity", "Constancy"]>;

#endif
