#include "Options.h"

#include "Build/Targets.h"
#include "LanguageServer/Server.h"

namespace tritonc::driver {

bool serve(Invocation &invocation) {
  const Options &options = invocation.options;
  const CodeGenerator *target =
      options.compile.targets.empty() ? findGenerator("sm_90") : options.compile.targets.back();
  return (target || invocation.succeeded(invocation.findDeviceTarget().moveInto(target))) &&
         invocation.succeeded(lsp::serve(options.session, *target));
}

} // namespace tritonc::driver
