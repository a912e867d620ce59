#ifndef TRITONC_SUPPORT_IMAGEMARK_H
#define TRITONC_SUPPORT_IMAGEMARK_H

namespace tritonc {

/// Fatbins and code objects hold this text, by which a later build knows that it may replace them.
inline constexpr char imageMark[] = "built-by-tritonc";

} // namespace tritonc

#endif
