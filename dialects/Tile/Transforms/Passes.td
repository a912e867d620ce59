#ifndef TILE_PASSES_TD
#define TILE_PASSES_TD

include "mlir/Pass/PassBase.td"

def UnrollLoops : Pass<"tile-unroll-loops"> {
  let summary = "Unroll loops by their tile.unroll factor";
}

def RewriteAdvances : Pass<"tile-rewrite-advances"> {
  let summary = "Compute advancing pointers and indices from their first value";
  let description = [{
    A loop-carried pointer or integer that advances by a uniform amount becomes its first value plus
    a scalar, which is a function of the induction variable if the amount is invariant.
  }];
}

def SimplifyIndices : Pass<"tile-simplify-indices", "::mlir::func::FuncOp"> {
  let summary = "Fold what ranges decide, and compute uniform tiles as scalars";
}

def MergeBranchLoads : Pass<"tile-merge-branch-loads"> {
  let summary = "Make one load of two that differ only in their masks";
  let description = [{
    The two lie on the sides of a branch, in a loop with a dot.
  }];
}

def MergeOppositeBranches : Pass<"tile-merge-opposite-branches"> {
  let summary = "Make one branch of two in a row whose conditions are opposites";
}

def CombineScales : Pass<"tile-combine-scales"> {
  let summary = "Multiply the two scales of a dot's result together first";
  let description = [{
    This changes the last bits of results, so it runs only with `--fp-fusion`.
  }];
}

def ShareReciprocals : Pass<"tile-share-reciprocals"> {
  let summary = "Multiply by the reciprocal of a broadcast f32 divisor";
  let description = [{
    This changes the last bits of results, so it is no part of `tile-simplify`.
  }];
}

def DropImpliedAcquires : Pass<"tile-drop-implied-acquires"> {
  let summary = "Let atomics with no `sem` only release, if the kernel never reads their array";
  let description = [{
    Their result must be unused too.
  }];
}

def SplitMaskedLoops : Pass<"tile-split-masked-loops", "::mlir::func::FuncOp"> {
  let summary = "Give the iterations whose masks are all true a loop without them";
}

def PrintAccesses : Pass<"tile-print-accesses", "::mlir::ModuleOp"> {
  let summary = "Print what is known of each access";
}

def PrintVariants : Pass<"tile-print-variants", "::mlir::ModuleOp"> {
  let summary = "Print each variant's guard and accesses";
}

#endif
