#ifndef TRITONC_HEADERGEN_VARIANTQUERY_H
#define TRITONC_HEADERGEN_VARIANTQUERY_H

// The functions that tell a program which variant a launch takes, and why no earlier one.

#include "Stub.h"

namespace tritonc::headergen {

/// A kernel's `_which_variant` functions. They are inline even in a split header, and have no
/// symbol, so that they cost nothing until they are called.
std::vector<PublicFunction> listVariantQueries(const Stub &stub);

/// Writes the one function through which the queries of these kernels learn about a device. It
/// needs the launcher and the kernels' tables.
void writeProbe(CodeWriter &out, llvm::ArrayRef<const Stub *> kernels, llvm::StringRef id,
                bool split);

/// Writes what is behind the kernels' queries, which needs only Query.h.
void writeVariantFinders(CodeWriter &out, llvm::ArrayRef<const Stub *> kernels, llvm::StringRef id,
                         bool split);

// The queries share these parts of a launch with Dispatcher.cpp.

/// How C names each slot, and then the forced config.
std::vector<std::string> listArguments(const Stub &stub);

/// Widens the arguments, and returns early if the grid is empty or one of them is wrong.
void writeLaunchChecks(CodeWriter &out, const Stub &stub);

/// Whether a launch takes this case, if it has taken no earlier one.
HostExpr getCaseTest(const Stub &stub, const LaunchCase &launchCase);

} // namespace tritonc::headergen

#endif
