#ifndef TRITONC_FRONTEND_KERNELLAYERS_H
#define TRITONC_FRONTEND_KERNELLAYERS_H

// In Triton each decorator of a kernel makes an object, which holds the next one as `fn`. A module
// may change their settings later, and a launch sees them as they end up:
//
//   @triton.autotune(...)       k.configs.pop()
//   @triton.heuristics(...)     k.fn.values["EVEN"] = ...
//   @triton.jit                 k.fn.fn.add_pre_run_hook(...)
//
// Here each such *layer* is a Function with the decorators up to its own, and a setting that has
// been assigned is one of its attributes.

#include "Evaluator.h"

namespace tritonc::frontend {

/// The attribute that leads from a layer to the next. Python cannot spell it.
constexpr StringRef layerKey = "<layer>";

/// Makes a layer of a kernel's outermost decorator. Without `inner`, a copy of the kernel is
/// inside.
void addLayer(Function &kernel, Value inner = {});
/// The kernel and all that it wraps, outermost first.
Values listLayers(const Value &kernel);

/// Whether an attribute of that name bears on a launch.
bool isSetting(StringRef name);
/// The layers of a kernel that have such a setting.
Values listLayersWith(const Value &kernel, StringRef setting);
/// The settings that this code may change of kernels that it is given, with their layers. The walk
/// over code does not follow a kernel into a variable.
std::vector<std::pair<Value, StringRef>> listEdits(ast::Block code, ArrayRef<Value> given);
/// An attribute of a layer that has not been assigned. The result may be an Error.
std::optional<Value> findLayerAttribute(Evaluator &evaluator, const Value &layer, StringRef name);

/// The configs in the source of a decorator that tunes; null for any other.
const ast::Expr *findConfigs(const Function::Decorator &decorator);
/// An argument of a decorator, which may be among its `**options`. None if it is not given.
Value readDecoratorArgument(Evaluator &evaluator, const Function::Decorator &decorator,
                            StringRef keyword, size_t position);
/// What has been assigned to a setting of a decorator's layer. Fails if only the host knows that.
std::optional<Value> findAssigned(const Value &kernel, const Function::Decorator &decorator,
                                  StringRef setting);
/// What `add_pre_run_hook` has added. Fails if other code stands in for a layer's own.
Values listPreRunHooks(const Value &kernel);

} // namespace tritonc::frontend

#endif
