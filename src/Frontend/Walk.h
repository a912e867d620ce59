#ifndef TRITONC_FRONTEND_WALK_H
#define TRITONC_FRONTEND_WALK_H

#include "Value.h"

#include "Syntax/Parser.h"

namespace tritonc::frontend {

/// Bounds a walk over a value, which may be cyclic or share its parts many times over.
class Walk {
public:
  template <typename Visit>
  auto descend(Visit visit) {
    spendItems(1);
    if (++depth > maxNesting)
      throwError(Error::Kind::Fatal, "this value has more than the limit of 200 levels of nesting");
    auto result = visit();
    --depth;
    return result;
  }

private:
  unsigned depth = 0;
};

} // namespace tritonc::frontend

#endif
