// Registers and shared memory.

def TileGPU_ConvertLayoutOp
    : TileGPU_Op<"convert_layout", [Pure, SameOperandsAndResultShape, SameOperandsAndResultElementType]> {
  let summary = "moves a tile's elements between threads";
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyRankedTensor:$result);
}

def TileGPU_AllocOp : TileGPU_Op<"alloc"> {
  let summary = "reserves shared memory, and writes `source` to it";
  let description = [{
    The memory lives until the last use of any view of it, and `tilegpu-place-barriers` orders its
    accesses. If it is `synchronized`, it lives as long as the kernel, which orders them itself.
    `alignment` is in bytes, and defaults to what the type's swizzle needs. `tilegpu-allocate-shared`
    sets `offset`.
  }];
  let arguments = (ins Optional<AnyRankedTensor>:$source, UnitAttr:$synchronized,
                       OptionalAttr<I32Attr>:$alignment, OptionalAttr<I32Attr>:$offset);
  let results = (outs Res<TileGPU_MemDescType, "", [MemAlloc<SharedMemory>]>:$result);
  let builders = [
    OpBuilder<(ins "MemDescType":$type, "::mlir::Value":$source), [{
      build($_builder, $_state, type, source, false, nullptr, nullptr);
    }]>,
    OpBuilder<(ins "MemDescType":$type, "bool":$synchronized, "unsigned":$alignment), [{
      build($_builder, $_state, type, nullptr, synchronized, $_builder.getI32IntegerAttr(alignment),
            nullptr);
    }]>];
  let hasVerifier = 1;
}

def TileGPU_ScratchOp : TileGPU_OrderedOp<"scratch"> {
  let summary = "gives shared memory to the op that makes `owner`, which exchanges data between warps";
  let arguments = (ins AnyType:$owner, I32Attr:$offset);
  let hasVerifier = 1;
}

def TileGPU_ViewOp : TileGPU_Op<"view", [Pure]> {
  let summary = "one slot of shared memory";
  let arguments = (ins TileGPU_MemDescType:$source, I32:$slot);
  let results = (outs TileGPU_MemDescType:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$source, "::mlir::Value":$slot), [{
    build($_builder, $_state, ::llvm::cast<MemDescType>(source.getType()).withSlots(0), source, slot);
  }]>];
  let hasVerifier = 1;
}

def TileGPU_ReinterpretOp : TileGPU_Op<"reinterpret", [Pure]> {
  let summary = "the shared memory from byte `offset` of `source` on, as another type";
  let arguments = (ins TileGPU_MemDescType:$source, I32Attr:$offset);
  let results = (outs TileGPU_MemDescType:$result);
  let hasVerifier = 1;
}

def TileGPU_SubviewOp : TileGPU_Op<"subview", [Pure]> {
  let summary = "a `reinterpret` whose offset in bytes is known only at run time";
  let arguments = (ins TileGPU_MemDescType:$source, I32:$offset);
  let results = (outs TileGPU_MemDescType:$result);
}

def TileGPU_KeepAliveOp : TileGPU_OrderedOp<"keep_alive"> {
  let summary = "keeps memory from other uses up to here, for an access that is under way";
  let arguments = (ins AnyTypeOf<[TileGPU_MemDescType, TileGPU_TmemType]>:$source);
}

def TileGPU_LocalLoadOp : TileGPU_Op<"local_load"> {
  let summary = "reads shared memory into a tile with as many elements, in row-major correspondence";
  let arguments = (ins Reads<>:$source);
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
}

def TileGPU_LocalStoreOp : TileGPU_Op<"local_store"> {
  let summary = "writes a tile to shared memory with as many elements, in row-major correspondence";
  let arguments = (ins AnyRankedTensor:$value, Writes<>:$target);
  let hasVerifier = 1;
}

def TileGPU_LocalScatterOp : TileGPU_Op<"local_scatter"> {
  let summary = "writes each value to the element of shared memory whose flat index is given for it";
  let description = [{
    With an `update`, which is a `tile::AtomicKind`, it does that atomically and gives the old
    values. An element that is masked off is skipped, and gives zero.
  }];
  let arguments = (ins Writes<>:$target, RankedTensorOf<[I32]>:$indices, AnyRankedTensor:$values,
                       RankedTensorOf<[I1]>:$mask, OptionalAttr<I32Attr>:$update);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let hasVerifier = 1;
}
