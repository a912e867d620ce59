#ifndef TRITONC_FRONTEND_ABSTRACTCLASSES_H
#define TRITONC_FRONTEND_ABSTRACTCLASSES_H

// A class of `abc` may count others as its subclasses: by `register`, or by `__subclasshook__`.

#include "Namespace.h"

namespace tritonc::frontend {

/// The members that such a class has, and that it gets once a class may have been registered.
constexpr StringRef abstractKey = "__abstract__", registeredKey = "<registered>";

inline bool isAbstract(const Value &type) { return findInClass(type, abstractKey).has_value(); }

/// Fails if a class may count one that does not derive from it.
inline void rejectVirtualSubclasses(const Value &type) {
  if (!type.is<Class>() || !isAbstract(type))
    return;
  Namespace &members = *type.as<Class>()->members;
  if (std::optional<Value> cause = members.getBinding(registeredKey).value)
    rejectUnknown(*cause);
  if (members.getWildcard() || findInClass(type, "__subclasshook__"))
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
}

} // namespace tritonc::frontend

#endif
