#ifndef TILEGPU_OPS_TD
#define TILEGPU_OPS_TD

include "TileGPUDialect.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def SharedMemory : Resource<"::tritonc::tilegpu::SharedMemory">;
def TensorMemory : Resource<"::tritonc::tilegpu::TensorMemory">;

class TileGPU_Op<string mnemonic, list<Trait> traits = []> : Op<TileGPU_Dialect, mnemonic, traits> {
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

// Stays where it is, even with no users.
class TileGPU_OrderedOp<string mnemonic, list<Trait> traits = []>
    : TileGPU_Op<mnemonic, traits # [MemoryEffects<[MemRead, MemWrite]>]>;

class TileGPU_MarkerOp<string mnemonic> : TileGPU_OrderedOp<mnemonic> {
  let assemblyFormat = "attr-dict";
}

class Reads<Type type = TileGPU_MemDescType> : Arg<type, "", [MemRead<SharedMemory>]>;
class Writes<Type type = TileGPU_MemDescType> : Arg<type, "", [MemWrite<SharedMemory>]>;
def ReadsTmem : Arg<TileGPU_TmemType, "", [MemRead<TensorMemory>]>;
def WritesTmem : Arg<TileGPU_TmemType, "", [MemWrite<TensorMemory>]>;

include "MemoryOps.td"
include "MmaOps.td"
include "TensorMemoryOps.td"
include "CopyOps.td"
include "TdmOps.td"
include "SyncOps.td"
include "ClusterOps.td"
include "RingOps.td"
include "LaunchOps.td"

#endif
