#ifndef TRITONC_FRONTEND_SKETCHES_H
#define TRITONC_FRONTEND_SKETCHES_H

// The keys that a dict may have can be known although the dict is not:
//
//   options = {"cache_results": True} if is_supported() else {}
//
// A *sketch* is a Dict with those keys and unknown values. It is only ever among an Error's
// aliases.

#include "Value.h"

namespace tritonc::frontend {

/// Adds what a failed expression may give: a sketch for each dict that it spells, or else
/// `unknown`.
void addSketches(const ast::Expr &expr, const Value &unknown, Values &aliases);
bool isSketch(const Value &value);
/// Copies each dict or sketch that a value may be. False if it may be anything else.
bool copyDicts(const Value &value, Values &copies);

} // namespace tritonc::frontend

#endif
