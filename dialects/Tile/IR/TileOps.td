#ifndef TILE_OPS_TD
#define TILE_OPS_TD

include "TileDialect.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits> {
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

class Tile_ElementwiseOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [Pure, Elementwise, SameOperandsAndResultShape]>;

class Tile_ShapeOp<string mnemonic> : Tile_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let results = (outs Tile_Tile:$result);
}

//===--- The grid ---------------------------------------------------------===//

class Tile_GridOp<string mnemonic> : Tile_Op<mnemonic, [Pure]> {
  let arguments = (ins ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Tile_ProgramIdOp : Tile_GridOp<"program_id"> {
  let summary = "this program's position along an axis of the grid";
}

def Tile_NumProgramsOp : Tile_GridOp<"num_programs"> {
  let summary = "the grid's size along an axis";
}

//===--- Shapes -----------------------------------------------------------===//

def Tile_RangeOp : Tile_Op<"range", [Pure]> {
  let summary = "start, start + 1, and so on";
  let arguments = (ins SI32Attr:$start);
  let results = (outs RankedTensorOf<[I32]>:$result);
  let assemblyFormat = "$start attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tile_SplatOp : Tile_ShapeOp<"splat"> {
  let summary = "a tile that repeats a scalar";
  let arguments = (ins Tile_Scalar:$source);
  let hasFolder = 1;
}

def Tile_BroadcastOp : Tile_ShapeOp<"broadcast"> {
  let summary = "repeats a tile along its axes of size 1; the rank stays";
  let arguments = (ins Tile_Tile:$source);
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Tile_ReshapeOp : Tile_ShapeOp<"reshape"> {
  let summary = "the same elements in the same row-major order; `x[:, None]` is one too";
  let arguments = (ins Tile_Tile:$source);
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Tile_TransposeOp : Tile_ShapeOp<"transpose"> {
  let summary = "axis `i` of the result is axis `order[i]` of the source";
  let arguments = (ins Tile_Tile:$source, DenseI32ArrayAttr:$order);
  let builders = [OpBuilder<(ins "::mlir::Value":$source, "::llvm::ArrayRef<int32_t>":$order)>];
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Tile_JoinOp : Tile_ShapeOp<"join"> {
  let summary = "stacks two tiles along a new last axis of size 2";
  let arguments = (ins Tile_Tile:$first, Tile_Tile:$second);
  let hasVerifier = 1;
}

def Tile_SplitOp : Tile_Op<"split", [Pure, SameOperandsAndResultElementType]> {
  let summary = "undoes a join; the source has rank 2 or more";
  let arguments = (ins Tile_Tile:$source);
  let results = (outs Tile_Tile:$first, Tile_Tile:$second);
  let hasVerifier = 1;
}

def Tile_ItemOp : Tile_Op<"item", [Pure, SameOperandsAndResultElementType]> {
  let summary = "the only element of a tile";
  let arguments = (ins Tile_Tile:$source);
  let results = (outs Tile_Scalar:$result);
  let hasVerifier = 1;
}

def Tile_GatherOp : Tile_Op<"gather", [Pure]> {
  let summary = "picks elements along an axis";
  let description = [{
    For `axis = 1`, `result[i, j] = source[i, indices[i, j]]`. The other axes of both operands
    agree. An index outside the axis gives an unspecified element.
  }];
  let arguments = (ins Tile_Tile:$source, RankedTensorOf<[I32]>:$indices, I32Attr:$axis);
  let results = (outs Tile_Tile:$result);
  let hasVerifier = 1;
}

//===--- Elementwise ops that `arith` and `math` lack ---------------------===//

def Tile_AddPtrOp : Tile_ElementwiseOp<"addptr", [AllTypesMatch<["pointer", "result"]>]> {
  let summary = "moves a pointer by a number of elements, which is sign-extended to 64 bits";
  let arguments = (ins Tile_Pointers:$pointer, Tile_Integers:$offset);
  let results = (outs Tile_Pointers:$result);
  let hasFolder = 1;
}

def Tile_PtrCastOp : Tile_ElementwiseOp<"ptr_cast"> {
  let summary = "keeps an address and changes its type: pointer to pointer, or to or from i64";
  let arguments = (ins Tile_Value:$source);
  let results = (outs Tile_Value:$result);
  let hasVerifier = 1;
}

def Tile_FloatCastOp : Tile_ElementwiseOp<"float_cast"> {
  let summary = "converts between any two float types, rounding once";
  let description = [{
    The only way to and from fp8, between f16 and bf16, and to round toward zero. A cast to fp8
    saturates to the largest finite value, infinities included, and keeps NaN.
  }];
  let arguments = (ins Tile_Floats:$source,
      DefaultValuedAttr<Tile_Rounding, "::tritonc::tile::Rounding::NearestEven">:$rounding);
  let results = (outs Tile_Floats:$result);
}

def Tile_MulHiOp : Tile_ElementwiseOp<"mulhi", [Commutative, AllTypesMatch<["lhs", "rhs", "result"]>]> {
  let summary = "the high half of an unsigned product";
  let arguments = (ins Tile_Integers:$lhs, Tile_Integers:$rhs);
  let results = (outs Tile_Integers:$result);
}

def Tile_LibraryCallOp : Tile_ElementwiseOp<"library_call"> {
  let summary = "calls a function of the device's math library on each element";
  let description = [{
    `callee` is libdevice's symbol without its prefix, such as `tanhf` or `fast_expf`. `div_rn` and
    `sqrt_rn` are `fdiv_rn` and `fsqrt_rn`; plain f32 `arith.divf` and `math` ops may be off by the
    few units in the last place that Triton allows them.
  }];
  let arguments = (ins Variadic<Tile_Value>:$inputs, StrAttr:$callee);
  let results = (outs Tile_Value:$result);
}

def Tile_InlineAsmOp : Tile_Op<"inline_asm", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "runs assembly on `pack` elements at a time, as `tl.inline_asm_elementwise`";
  let arguments = (ins Variadic<Tile_Value>:$inputs, StrAttr:$text, StrAttr:$constraints,
                       I32Attr:$pack, BoolAttr:$pure);
  let results = (outs Variadic<Tile_Value>:$outputs);
}

def Tile_HintOp : Tile_ElementwiseOp<"hint", [AllTypesMatch<["source", "result"]>]> {
  let summary = "its operand, with a promise per axis, as `tl.multiple_of` and its relatives give";
  let arguments = (ins Tile_Value:$source, Tile_HintKind:$kind, DenseI64ArrayAttr:$values);
  let results = (outs Tile_Value:$result);
}

//===--- Memory -----------------------------------------------------------===//

def Tile_LoadOp : Tile_Op<"load", [AttrSizedOperandSegments, SameOperandsAndResultShape,
                                   DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "reads where the mask is set; elsewhere gives `other`, or zero without one";
  let arguments = (ins Tile_Pointers:$pointer, Optional<Tile_Mask>:$mask, Optional<Tile_Value>:$other,
      DefaultValuedAttr<Tile_Cache, "::tritonc::tile::Cache::Default">:$cache,
      DefaultValuedAttr<Tile_Eviction, "::tritonc::tile::Eviction::Normal">:$eviction,
      UnitAttr:$isVolatile);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = [{
    $pointer (`if` $mask^ `:` type($mask))? (`else` $other^ `:` type($other))? attr-dict
    `from` qualified(type($pointer)) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Tile_StoreOp : Tile_Op<"store", [SameOperandsShape, MemoryEffects<[MemWrite]>]> {
  let summary = "writes where the mask is set; of several writes to one address, any may win";
  let arguments = (ins Tile_Pointers:$pointer, Tile_Value:$value, Optional<Tile_Mask>:$mask,
      DefaultValuedAttr<Tile_Cache, "::tritonc::tile::Cache::Default">:$cache,
      DefaultValuedAttr<Tile_Eviction, "::tritonc::tile::Eviction::Normal">:$eviction);
  let assemblyFormat = "operands attr-dict `:` type(operands)";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

class Tile_AtomicOp<string mnemonic>
    : Tile_Op<mnemonic, [SameOperandsAndResultShape, MemoryEffects<[MemRead, MemWrite]>]> {
  let results = (outs Tile_Value:$result);
}

def Tile_AtomicRMWOp : Tile_AtomicOp<"atomic_rmw"> {
  let summary = "updates each element atomically and gives its old value, or zero where masked off";
  let arguments = (ins Tile_Pointers:$pointer, Tile_Value:$value, Optional<Tile_Mask>:$mask,
                       Tile_AtomicKind:$kind, Tile_Ordering:$ordering, Tile_Scope:$scope);
}

def Tile_AtomicCASOp : Tile_AtomicOp<"atomic_cas"> {
  let summary = "writes `value` where the bits equal `expected`, and gives the old value";
  let arguments = (ins Tile_Pointers:$pointer, Tile_Value:$expected, Tile_Value:$value,
                       Tile_Ordering:$ordering, Tile_Scope:$scope);
}

def Tile_AtomicLoadOp : Tile_AtomicOp<"atomic_load"> {
  let summary = "reads each element atomically, or gives zero where masked off";
  let arguments = (ins Tile_Pointers:$pointer, Optional<Tile_Mask>:$mask,
                       Tile_Ordering:$ordering, Tile_Scope:$scope);
}

def Tile_BarrierOp : Tile_Op<"barrier", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "makes the program's earlier accesses visible to all of its later ones";
  let assemblyFormat = "attr-dict";
}

//===--- Products, reductions and scans -----------------------------------===//

def Tile_DotOp : Tile_Op<"dot", [Pure, AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "accumulator + lhs @ rhs, of rank 2 or, batched, of rank 3";
  let description = [{
    Operands have one element type, or two fp8 types. i8 operands are signed and sum in i32; f64
    sums in f64; the rest sum in f32, or in f16 for f16 and fp8. The order of the sum is
    unspecified. With `tf32`, the low 13 bits of f32 operands may be dropped.

    `scales` is empty, or has an i8 tile for each factor, with one E8M0 power of two for every 32
    elements along the sum. A scaled factor is fp8, or i8 with two E2M1 numbers in each byte, the
    low one first. This form is only made for a chip that has an instruction for it.
  }];
  let arguments = (ins Tile_Tile:$lhs, Tile_Tile:$rhs, Tile_Tile:$accumulator,
      Variadic<Tile_Tile>:$scales,
      DefaultValuedAttr<Tile_Precision, "::tritonc::tile::Precision::IEEE">:$precision);
  let results = (outs Tile_Tile:$result);
  let extraClassDeclaration = [{
    static constexpr int64_t kScaledRun = 32;
    bool isScaled() { return !getScales().empty(); }
    /// How many products each sum has.
    int64_t getDepth() {
      if (!isScaled())
        return getLhs().getType().getShape().back();
      auto scale = ::llvm::cast<::mlir::ShapedType>(getScales()[0].getType());
      return kScaledRun * scale.getShape().back();
    }
    /// The axis of a factor or a scale that the sum runs along.
    unsigned getSummedAxis(unsigned operand) { return getType().getRank() - 1 - operand % 3; }
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

class Tile_CombiningOp<string mnemonic>
    : Tile_Op<mnemonic, [RecursiveMemoryEffects, SameOperandsShape, SingleBlock]> {
  let regions = (region SizedRegion<1>:$combiner);
  let results = (outs Variadic<Tile_Value>:$outputs);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results) $combiner";
  let hasRegionVerifier = 1;
}

def Tile_ReduceOp : Tile_CombiningOp<"reduce"> {
  let summary = "combines the elements along an axis, in any order";
  let description = [{
    With N inputs, the combiner takes N scalars of one side, then N of the other, and yields N. It
    may hold `scf.if`. The axis is dropped, so rank 1 gives scalars.
  }];
  let arguments = (ins Variadic<Tile_Tile>:$inputs, I32Attr:$axis);
}

def Tile_ScanOp : Tile_CombiningOp<"scan"> {
  let summary = "an inclusive prefix combination along an axis";
  let description = [{
    The combiner is as for `reduce`. It is associative but need not commute: its first side holds
    the elements met earlier, which with `reverse` are those of higher index.
  }];
  let arguments = (ins Variadic<Tile_Tile>:$inputs, I32Attr:$axis, UnitAttr:$reverse);
}

def Tile_MapOp : Tile_CombiningOp<"map"> {
  let summary = "runs a scalar region, which may branch, on each element";
  let arguments = (ins Variadic<Tile_Tile>:$inputs);
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator, ReturnLike,
                                     ParentOneOf<["ReduceOp", "ScanOp", "MapOp"]>]> {
  let summary = "ends a combiner";
  let arguments = (ins Variadic<Tile_Scalar>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def Tile_HistogramOp : Tile_Op<"histogram", [Pure]> {
  let summary = "counts the unmasked elements equal to each bin's index, and ignores the rest";
  let arguments = (ins RankedTensorOf<[I32]>:$source, Optional<RankedTensorOf<[I1]>>:$mask);
  let results = (outs RankedTensorOf<[I32]>:$result);
}

//===--- Debugging --------------------------------------------------------===//

def Tile_PrintOp : Tile_Op<"print", [MemoryEffects<[MemWrite]>]> {
  let summary = "prints `pid (x, y, z) idx (i, j) PREFIX VALUE` for each element of each operand";
  let arguments = (ins Variadic<Tile_Value>:$values, StrAttr:$prefix, DenseBoolArrayAttr:$isSigned,
                       UnitAttr:$hex);
}

def Tile_AssertOp : Tile_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "fails the launch unless every element is true";
  let arguments = (ins Tile_Mask:$condition, StrAttr:$message);
}

#endif
