#include "InlineAsm/Program.h"
#include "Decoders.h"
#include "InlineAsm/ScalarAsm.h"
#include "Parser.h"

#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace tritonc::ptx {

Action decodeScalar(Statement &statement) {
  for (auto *decode : {decodeMove, decodeComparison, decodeConversion, decodeFloat, decodeInteger})
    if (Action action = statement.attempt(decode))
      return action;
  return {};
}

llvm::Expected<Program> Program::compile(StringRef text, unsigned operands, Decoder decode) {
  llvm::Expected<Listing> listing = parse(text, operands);
  if (!listing)
    return listing.takeError();
  Program program;
  program.slots = listing->slots;
  program.literals = std::move(listing->literals);
  for (Statement &statement : listing->statements) {
    Step step{.target = statement.target};
    if (statement.guard) {
      step.guard = statement.guard->slot;
      step.guardNegated = statement.guard->negated;
    }
    if (!step.target) {
      step.action = decode(statement);
      if (!step.action || !statement.modifiers.empty())
        return llvm::createStringError("unsupported PTX instruction '" + statement.text + "'");
    }
    program.steps.push_back(std::move(step));
  }
  return program;
}

void Program::run(uint64_t *values) const {
  for (auto [slot, value] : literals)
    values[slot] = value;
  for (size_t next = 0, end = steps.size(); next < end;) {
    const Step &step = steps[next++];
    if (step.guard && ((values[*step.guard] & 1) != 0) == step.guardNegated)
      continue;
    if (step.target)
      next = *step.target;
    else
      step.action(values);
  }
}

/// Zero for a constraint that PTX does not have.
static unsigned registerBits(StringRef constraint) {
  return llvm::StringSwitch<unsigned>(constraint)
      .Case("b", 1)
      .Cases({"c", "h"}, 16)
      .Cases({"r", "f"}, 32)
      .Cases({"l", "d"}, 64)
      .Default(0);
}

/// Without a GPU there is one multiprocessor.
static Action decodeWithoutGpu(Statement &statement) {
  if (statement.opcode == "mov" && statement.hasOperands("rn")) {
    StringRef name = statement.operands[1].name;
    if ((name == "%smid" || name == "%nsmid") && statement.takeType())
      return [to = statement.slot(0), isCount = name == "%nsmid"](uint64_t *slots) {
        slots[to] = isCount;
      };
  }
  return decodeScalar(statement);
}

llvm::Expected<ScalarAsm> ScalarAsm::parse(StringRef text, StringRef constraints) {
  ScalarAsm result;
  llvm::SmallVector<StringRef> entries;
  constraints.split(entries, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  unsigned operands = 0;
  for (StringRef entry : entries) {
    entry = entry.trim();
    if (entry.starts_with("~"))
      continue;
    unsigned bits = registerBits(entry.ltrim("=&"));
    unsigned home = operands++;
    if (!entry.getAsInteger(10, home) && home < result.outputWidths.size())
      bits = result.outputWidths[home];
    bool isOutput = entry.starts_with("=");
    if (bits == 0 || (isOutput && !result.inputWidths.empty()))
      return llvm::createStringError("unsupported PTX constraint '" + entry + "'");
    if (isOutput) {
      result.outputWidths.push_back(bits);
    } else {
      result.inputWidths.push_back(bits);
      result.inputHomes.push_back(home);
    }
  }
  llvm::Expected<Program> program = Program::compile(text, operands, decodeWithoutGpu);
  if (!program)
    return program.takeError();
  result.program = std::make_shared<const Program>(std::move(*program));
  return result;
}

void ScalarAsm::run(llvm::ArrayRef<uint64_t> inputs,
                    llvm::MutableArrayRef<uint64_t> outputs) const {
  llvm::SmallVector<uint64_t, 64> slots(program->slotCount());
  for (auto [index, input] : llvm::enumerate(inputs))
    slots[outputs.size() + index] = slots[inputHomes[index]] = input;
  program->run(slots.data());
  for (auto [index, output] : llvm::enumerate(outputs))
    output = slots[index] & llvm::maskTrailingOnes<uint64_t>(outputWidths[index]);
}

} // namespace tritonc::ptx
