#ifndef TRITONC_FRONTEND_ANNOTATIONS_H
#define TRITONC_FRONTEND_ANNOTATIONS_H

// Python evaluates an annotation where it stands. Nearly all only name types, most of them the
// host's, so only those that may do something are worth evaluating.

#include "Value.h"

namespace tritonc::frontend {

class Evaluator;

/// The annotations of a `def` or an annotated assignment in `scope`, which is the running one, that
/// may run the user's code, change an object or raise an exception.
SmallVector<const ast::Expr *> findActiveAnnotations(Evaluator &evaluator, const Scope &scope,
                                                     const ast::Stmt &stmt);
/// Whether it is a name with any number of attributes after it.
bool isDottedName(const ast::Expr &expr);

} // namespace tritonc::frontend

#endif
