// Products on the matrix unit. A `tile.dot` that is left runs on the ordinary arithmetic units.

def TileGPU_MmaOp : TileGPU_Op<"mma", [Pure, AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "a `tile.dot` on registers, by the chip's matrix instruction number `instruction`";
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs, AnyRankedTensor:$accumulator,
                       Variadic<AnyRankedTensor>:$scales, I32Attr:$instruction);
  let results = (outs AnyRankedTensor:$result);
  let extraClassDeclaration = [{
    /// How many products each sum has.
    int64_t getDepth();
    /// The axis of an operand or a scale that the sum runs along.
    unsigned getSummedAxis(unsigned operand) { return getType().getRank() - 1 - operand % 3; }
  }];
  let hasVerifier = 1;
}

def TileGPU_WarpGroupMmaOp : TileGPU_OrderedOp<"warp_group_mma"> {
  let summary = "starts an asynchronous product on groups of warps";
  let description = [{
    Until an `mma_wait` retires it, the result may only be the accumulator of another such op, and
    the operands must stay intact. An operand or result with `Transposed` set holds the transpose.
    `others` are an accumulator, without which the sum starts from zero, and then two buffers of
    block scales if there are `scaleViews`. Each view is its buffer as a matrix with a row for each
    row or column of the result. The factors are then those of a scaled `tile.dot`.
  }];
  let arguments = (ins Reads<AnyTypeOf<[AnyRankedTensor, TileGPU_MemDescType]>>:$lhs, Reads<>:$rhs,
      Variadic<AnyTypeOf<[AnyRankedTensor, TileGPU_MemDescType]>>:$others, UnitAttr:$lhsTransposed,
      UnitAttr:$rhsTransposed, UnitAttr:$resultTransposed, OptionalAttr<TypeArrayAttr>:$scaleViews);
  let results = (outs AnyRankedTensor:$result);
  let extraClassDeclaration = [{
    ::mlir::OperandRange getScales() { return getOthers().take_back(getScaleViews() ? 2 : 0); }
    ::mlir::MutableOperandRange getAccumulatorMutable() {
      return getOthersMutable().slice(0, getOthers().size() - getScales().size());
    }
    /// Null if there is none.
    ::mlir::Value getAccumulator() {
      return getOthers().size() > getScales().size() ? getOthers().front() : ::mlir::Value();
    }
  }];
  let hasVerifier = 1;
}

def TileGPU_MmaWaitOp : TileGPU_OrderedOp<"mma_wait", [AttrSizedOperandSegments]> {
  let summary = "waits until at most `pending` asynchronous products are running";
  let description = [{
    The results of the retired products pass through as `inputs`, so that no use can move above
    the wait. Their other operands are `held`, so that nothing overwrites them sooner.
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs,
      Arg<Variadic<AnyType>, "", [MemRead<SharedMemory>]>:$held, I32Attr:$pending);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let hasVerifier = 1;
}
