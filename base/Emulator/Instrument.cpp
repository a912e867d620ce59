// Every instruction that the emulator executes has one form, so a handler needs no signature:
//
//   %r = call i32 @llvm.some.shuffle(i32 %v, i32 %lane)
//
// becomes
//
//   store i32 %v, ptr %slots[1]
//   store i32 %lane, ptr %slots[2]
//   call void @tritonc.execute(ptr <its Instruction>, ptr %slots)
//   %r = load i32, ptr %slots[0]

#include "Instrument.h"
#include "Report.h"

#include "Emulator/Memory.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <fmt/format.h>

#include <cstring>

using llvm::dyn_cast;
using llvm::isa;
using llvm::Value;

namespace tritonc::emulator {

static unsigned bytesOf(const llvm::Instruction &context, llvm::Type *type) {
  return type->isSized() ? context.getDataLayout().getTypeStoreSize(type).getFixedValue() : 0;
}

static llvm::SmallVector<llvm::Type *> resultTypes(const llvm::CallInst &call) {
  if (auto *members = dyn_cast<llvm::StructType>(call.getType()))
    return llvm::to_vector(members->elements());
  if (call.getType()->isVoidTy())
    return {};
  return {call.getType()};
}

SlotMap::SlotMap(const llvm::CallInst &call) {
  auto place = [&](llvm::Type *type) {
    return std::exchange(count, count + llvm::divideCeil(bytesOf(call, type), 8));
  };
  for (llvm::Type *type : resultTypes(call))
    results.push_back(place(type));
  for (Value *argument : call.args())
    arguments.push_back(place(argument->getType()));
}

/// Whether the pointer is sure to be to a thread's own variable or to a constant.
static bool isPrivate(Value *pointer) {
  llvm::SmallVector<const Value *> objects;
  llvm::getUnderlyingObjects(pointer, objects);
  return llvm::all_of(objects, llvm::IsaPred<llvm::AllocaInst, llvm::GlobalVariable>);
}

static bool needsVendor(const llvm::CallInst &call) {
  const llvm::Function *callee = call.getCalledFunction();
  return !callee || callee->isTargetIntrinsic() ||
         (callee->isDeclaration() && !callee->isIntrinsic());
}

static Order orderOf(const llvm::Instruction &instruction, llvm::AtomicOrdering ordering) {
  llvm::SyncScope::ID id =
      llvm::getAtomicSyncScopeID(&instruction).value_or(llvm::SyncScope::System);
  llvm::StringRef scope = instruction.getContext().getSyncScopeName(id).value_or("");
  return {.acquires = llvm::isAcquireOrStronger(ordering),
          .releases = llvm::isReleaseOrStronger(ordering),
          .spansDevice = llvm::is_contained({"", "agent", "device"}, scope)};
}

static void readOwnWindow(uint64_t *slots) { slots[0] = inBlock(0, Thread::current().block->rank); }

namespace {

class Instrumenter {
public:
  Instrumenter(llvm::Function &function, const InstructionSet &vendor, InstructionTable &table)
      : function(function), vendor(vendor), table(table),
        builder(&function.getEntryBlock().front()),
        slots(builder.CreateAlloca(builder.getInt64Ty(), builder.getInt32(1))),
        executeFunction(function.getParent()->getOrInsertFunction(
            executeSymbol, builder.getVoidTy(), builder.getInt64Ty(), builder.getPtrTy())) {}

  llvm::Error run() {
    auto original = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)));
    for (llvm::Instruction *instruction : original)
      if (auto *call = dyn_cast<llvm::CallInst>(instruction))
        if (llvm::Error error = decode(*call))
          return error;
    guardPlaceholders(original);
    for (llvm::Instruction *instruction : original) {
      builder.SetInsertPoint(instruction);
      rewrite(*instruction);
    }
    for (llvm::Instruction *instruction : llvm::reverse(replaced))
      instruction->eraseFromParent();
    slots->setOperand(0, builder.getInt32(slotCount));
    return llvm::Error::success();
  }

private:
  struct Callee {
    Semantics semantics;
    std::shared_ptr<const Handler> handler;
  };

  /// The callee, and which of the first arguments are the constant 0.
  using CallKey = std::pair<const Value *, uint16_t>;
  static CallKey keyOf(const llvm::CallInst &call) {
    uint16_t zeros = 0;
    for (auto [index, argument] : llvm::zip(llvm::seq(16), call.args()))
      if (auto *constant = dyn_cast<llvm::ConstantInt>(argument); constant && constant->isZero())
        zeros |= 1U << index;
    return {call.getCalledOperand(), zeros};
  }

  const Site &siteOf(const llvm::Instruction &instruction, llvm::StringRef name) {
    Site site{.name = name.str()};
    for (const llvm::DILocation *at = instruction.getDebugLoc(); at; at = at->getInlinedAt())
      if (at->getLine() != 0)
        site.positions.push_back(
            fmt::format("{}:{}:{}", at->getFilename().str(), at->getLine(), at->getColumn()));
    if (site.positions.empty())
      site.positions.push_back(function.getName().str());
    return *table.sites.insert(std::move(site)).first;
  }

  llvm::Error decode(llvm::CallInst &call) {
    auto failure = [&](const std::string &message) {
      return llvm::createStringError(formatLine(siteOf(call, ""), "error", message));
    };
    if (!needsVendor(call)) {
      auto *intrinsic = dyn_cast<llvm::IntrinsicInst>(&call);
      if (intrinsic && !isa<llvm::MemIntrinsic>(call) && !intrinsic->isAssumeLikeIntrinsic() &&
          llvm::any_of(call.args(), [](Value *v) { return v->getType()->isPtrOrPtrVectorTy(); }) &&
          call.mayReadOrWriteMemory())
        return failure("the emulator cannot check " + call.getCalledFunction()->getName().str());
      return llvm::Error::success();
    }
    if (callees.contains(keyOf(call)))
      return llvm::Error::success();
    llvm::Expected<Semantics> semantics = call.getCalledOperand()->getName() == ownWindowSymbol
                                              ? Semantics{.name = "entry", .handler = readOwnWindow}
                                              : vendor.decode(call);
    if (!semantics)
      return failure(llvm::toString(semantics.takeError()));
    table.readsFlags |= semantics->readsFlag;
    auto handler = std::make_shared<const Handler>(std::move(semantics->handler));
    callees[keyOf(call)] = {std::move(*semantics), std::move(handler)};
    return llvm::Error::success();
  }

  const Callee *calleeOf(const llvm::Instruction &instruction) const {
    const auto *call = dyn_cast<llvm::CallInst>(&instruction);
    auto found = call ? callees.find(keyOf(*call)) : callees.end();
    return found == callees.end() ? nullptr : &found->second;
  }

  Value *slotAddress(unsigned slot, llvm::Type *type) {
    slotCount = std::max(slotCount, slot + 1 + bytesOf(*slots, type) / 8);
    return slot == 0 ? slots : builder.CreateConstGEP1_32(builder.getInt64Ty(), slots, slot);
  }

  void put(unsigned slot, Value *value) {
    if (value->getType()->isSized())
      builder.CreateAlignedStore(value, slotAddress(slot, value->getType()), llvm::Align(8));
  }

  Value *get(unsigned slot, llvm::Type *type) {
    if (type->isIntegerTy(1))
      return builder.CreateTrunc(get(slot, builder.getInt8Ty()), type);
    return builder.CreateAlignedLoad(type, slotAddress(slot, type), llvm::Align(8));
  }

  llvm::CallInst *emitExecute(llvm::StringRef name, std::shared_ptr<const Handler> handler) {
    table.instructions.push_back({&siteOf(*builder.GetInsertPoint(), name), std::move(handler)});
    auto address = reinterpret_cast<uint64_t>(&table.instructions.back());
    return builder.CreateCall(executeFunction, {builder.getInt64(address), slots});
  }

  llvm::CallInst *emitExecute(llvm::StringRef name, Handler handler) {
    return emitExecute(name, std::make_shared<const Handler>(std::move(handler)));
  }

  void replace(llvm::Instruction &instruction, Value *value = nullptr) {
    if (value)
      instruction.replaceAllUsesWith(value);
    replaced.insert(&instruction);
  }

  /// Follows placeholders through the instructions that only move values, and checks every other
  /// use of what might be one.
  void guardPlaceholders(llvm::ArrayRef<llvm::Instruction *> instructions) {
    auto roleOf = [&](llvm::Instruction *instruction) {
      if (isa<llvm::PHINode, llvm::ExtractValueInst, llvm::InsertValueInst, llvm::SelectInst,
              llvm::BitCastInst, llvm::FreezeInst, llvm::InsertElementInst,
              llvm::ExtractElementInst, llvm::ShuffleVectorInst>(instruction))
        return Placeholders::Passes;
      const Callee *callee = calleeOf(*instruction);
      return callee ? callee->semantics.placeholders : Placeholders::Rejects;
    };
    llvm::SetVector<llvm::Instruction *> carriers;
    for (llvm::Instruction *instruction : instructions)
      if (roleOf(instruction) == Placeholders::Makes)
        carriers.insert(instruction);
    for (size_t next = 0; next < carriers.size(); ++next) {
      for (llvm::User *each : llvm::to_vector(carriers[next]->users())) {
        auto *user = llvm::cast<llvm::Instruction>(each);
        if (roleOf(user) == Placeholders::Passes)
          carriers.insert(user);
        else if (roleOf(user) == Placeholders::Rejects)
          guardUse(*user, carriers[next]);
      }
    }
  }

  void guardUse(llvm::Instruction &user, Value *value) {
    builder.SetInsertPoint(&user);
    put(0, value);
    emitExecute("use", [&vendor = vendor, bytes = bytesOf(user, value->getType())](uint64_t *s) {
      // Of a word with two halves, the upper one tells.
      if (bytes == 2)
        vendor.rejectPlaceholder(Thread::current(), s[0] << 16);
      for (unsigned i = 0; i < bytes / 4; ++i)
        vendor.rejectPlaceholder(Thread::current(), s[i / 2] >> (i % 2 * 32));
    });
  }

  void rewrite(llvm::Instruction &instruction) {
    if (const Callee *callee = calleeOf(instruction))
      return rewriteCall(llvm::cast<llvm::CallInst>(instruction), *callee);
    if (auto *load = dyn_cast<llvm::LoadInst>(&instruction))
      return rewriteLoad(*load);
    if (auto *store = dyn_cast<llvm::StoreInst>(&instruction))
      return rewriteStore(*store);
    if (auto *update = dyn_cast<llvm::AtomicRMWInst>(&instruction))
      return rewriteAtomic(instruction, update->getOrdering());
    if (auto *swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction))
      return rewriteAtomic(instruction, swap->getMergedOrdering());
    if (auto *bulk = dyn_cast<llvm::MemIntrinsic>(&instruction))
      return rewriteBulk(*bulk);
    if (auto *fence = dyn_cast<llvm::FenceInst>(&instruction))
      return rewriteFence(*fence);
    auto *call = dyn_cast<llvm::CallInst>(&instruction);
    if (call && call->getIntrinsicID() == llvm::Intrinsic::trap)
      emitExecute("trap", [](uint64_t *) { Thread::current().fail("the kernel trapped"); });
    if (isa<llvm::UnreachableInst>(instruction))
      emitExecute("branch", [](uint64_t *) { Thread::current().fail("unreachable code ran"); });
  }

  void rewriteCall(llvm::CallInst &call, const Callee &callee) {
    SlotMap map(call);
    slotCount = std::max(slotCount, callee.semantics.slots);
    // An input of inline assembly that is tied to an output shares its register.
    if (auto *assembly = dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
      for (auto [output, constraint] : llvm::enumerate(assembly->ParseConstraints())) {
        if (constraint.Type != llvm::InlineAsm::isOutput || !constraint.hasMatchingInput())
          continue;
        unsigned input = constraint.MatchingInput - map.results.size();
        if (assembly->getAsmString().contains(fmt::format("${}", constraint.MatchingInput)))
          put(map.arguments[input], call.getArgOperand(input));
        map.arguments[input] = map.results[output];
      }
    }
    for (auto [slot, argument] : llvm::zip_equal(map.arguments, call.args())) {
      bool isNarrow = argument->getType()->isIntegerTy() && bytesOf(call, argument->getType()) < 4;
      put(slot, isNarrow ? builder.CreateZExt(argument, builder.getInt32Ty()) : argument.get());
    }
    emitExecute(callee.semantics.name, callee.handler);
    llvm::SmallVector<Value *> results;
    for (auto [slot, type] : llvm::zip_equal(map.results, resultTypes(call)))
      results.push_back(get(slot, type));
    if (call.getType()->isStructTy())
      replaceStruct(call, results);
    else
      replace(call, results.empty() ? nullptr : results.front());
  }

  /// Large structs are slow to compile, so one is built only if it is used whole.
  void replaceStruct(llvm::CallInst &call, llvm::ArrayRef<Value *> members) {
    Value *whole = llvm::PoisonValue::get(call.getType());
    bool usedWhole = false;
    for (llvm::User *user : call.users()) {
      auto *extract = dyn_cast<llvm::ExtractValueInst>(user);
      if (extract && extract->getNumIndices() == 1)
        replace(*extract, members[extract->getIndices().front()]);
      else
        usedWhole = true;
    }
    if (usedWhole)
      for (auto [index, member] : llvm::enumerate(members))
        whole = builder.CreateInsertValue(whole, member, index);
    replace(call, whole);
  }

  /// Puts the address in slot 0, and returns the rest of the range.
  Range putAddress(Value *pointer, llvm::Type *type, llvm::Align alignment) {
    put(0, pointer);
    return {.space = spaceOf(pointer),
            .bytes = bytesOf(*slots, type),
            .alignment = static_cast<uint32_t>(alignment.value())};
  }

  Space spaceOf(Value *pointer) const {
    return vendor.isShared(pointer->getType()->getPointerAddressSpace()) ? Space::Shared
                                                                         : Space::Generic;
  }

  static Range at(Range range, uint64_t address) {
    range.address = address;
    return range;
  }

  void rewriteLoad(llvm::LoadInst &access) {
    if (isPrivate(access.getPointerOperand()))
      return;
    Range range = putAddress(access.getPointerOperand(), access.getType(), access.getAlign());
    bool isFlag = !access.isSimple();
    table.readsFlags |= isFlag && range.space != Space::Shared;
    emitExecute(
        "load", [range, isFlag, order = orderOf(access, access.getOrdering())](uint64_t *s) {
          Thread &thread = Thread::current();
          Range from = at(range, s[0]);
          std::memcpy(s, isFlag ? loadFlag(thread, from, order) : load(thread, from), range.bytes);
        });
    replace(access, get(0, access.getType()));
  }

  void rewriteStore(llvm::StoreInst &access) {
    if (isPrivate(access.getPointerOperand()))
      return;
    Value *value = access.getValueOperand();
    Range range = putAddress(access.getPointerOperand(), value->getType(), access.getAlign());
    put(1, value);
    emitExecute("store", [range, isFlag = !access.isSimple(),
                          order = orderOf(access, access.getOrdering())](uint64_t *s) {
      if (isFlag)
        storeFlag(Thread::current(), at(range, s[0]), s + 1, order);
      else
        store(Thread::current(), at(range, s[0]), s + 1);
    });
    replace(access);
  }

  /// The host's own atomic instruction runs on the checked address, between two calls. Slot 1 takes
  /// that address, and the old value lies from slot 2 on.
  void rewriteAtomic(llvm::Instruction &access, llvm::AtomicOrdering ordering) {
    Value *pointer = access.getOperand(0);
    llvm::Type *type = access.getOperand(1)->getType();
    Range range = putAddress(pointer, type, llvm::Align(bytesOf(access, type)));
    slotCount = std::max(slotCount, 2 + llvm::divideCeil(range.bytes, 8U));
    OldValue oldValue = access.use_empty() ? OldValue::Unused : OldValue::Used;
    table.readsFlags |= oldValue == OldValue::Used && range.space != Space::Shared;
    emitExecute("atomic", [range](uint64_t *s) {
      char *data = beginUpdate(Thread::current(), at(range, s[0]));
      s[1] = reinterpret_cast<uint64_t>(data);
      std::memcpy(s + 2, data, range.bytes);
    });
    access.setOperand(0, get(1, pointer->getType()));
    llvm::CallInst *finish =
        emitExecute("atomic", [range, oldValue, order = orderOf(access, ordering)](uint64_t *s) {
          finishUpdate(Thread::current(), at(range, s[0]), s + 2, order, oldValue);
        });
    finish->moveAfter(&access);
  }

  void rewriteFence(llvm::FenceInst &instruction) {
    Order order = orderOf(instruction, instruction.getOrdering());
    bool drains = order.releases && instruction.getContext().getSyncScopeName(
                                        instruction.getSyncScopeID()) != "wavefront";
    if (drains || order.spansDevice)
      emitExecute("fence", [order, drains](uint64_t *) {
        if (drains)
          Thread::current().unfencedAccess = nullptr;
        fence(Thread::current(), order);
      });
    replace(instruction);
  }

  /// The optimizer makes `memset` and `memcpy` out of runs of stores.
  void rewriteBulk(llvm::MemIntrinsic &bulk) {
    // A private side is left as the host pointer that it is.
    auto checkedSpace = [&](Value *pointer) {
      return isPrivate(pointer) ? std::nullopt : std::optional(spaceOf(pointer));
    };
    bool fills = isa<llvm::MemSetInst>(bulk);
    std::optional<Space> to = checkedSpace(bulk.getRawDest());
    std::optional<Space> from = fills ? std::nullopt : checkedSpace(bulk.getArgOperand(1));
    for (unsigned i = 0; i < 3; ++i)
      put(i, bulk.getArgOperand(i));
    emitExecute(fills ? "store" : "copy", [=](uint64_t *s) {
      auto bytes = static_cast<uint32_t>(s[2]);
      if (bytes == 0)
        return;
      std::string data(bytes, static_cast<char>(s[1]));
      if (!fills)
        data.assign(from ? load(Thread::current(), {*from, s[1], bytes, 1})
                         : reinterpret_cast<const char *>(s[1]),
                    bytes);
      if (to)
        store(Thread::current(), {*to, s[0], bytes, 1}, data.data());
      else
        data.copy(reinterpret_cast<char *>(s[0]), bytes);
    });
    replace(bulk);
  }

  llvm::Function &function;
  const InstructionSet &vendor;
  InstructionTable &table;
  llvm::IRBuilder<> builder;
  llvm::AllocaInst *slots;
  llvm::FunctionCallee executeFunction;
  unsigned slotCount = 1;
  llvm::DenseMap<CallKey, Callee> callees;
  llvm::SetVector<llvm::Instruction *> replaced;
};

} // namespace

llvm::Error instrument(llvm::Function &function, const InstructionSet &instructions,
                       InstructionTable &table) {
  return Instrumenter(function, instructions, table).run();
}

} // namespace tritonc::emulator
