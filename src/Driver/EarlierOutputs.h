#ifndef TRITONC_DRIVER_EARLIEROUTPUTS_H
#define TRITONC_DRIVER_EARLIEROUTPUTS_H

// Tells the outputs of an earlier build from users' own files of the same names, by their contents.

#include "Build/OutputFiles.h"

#include "llvm/ADT/STLExtras.h"

namespace tritonc::driver {

bool isGeneratedHeader(llvm::StringRef text);
bool isGeneratedSource(llvm::StringRef text);
bool isGeneratedBinding(llvm::StringRef text);
bool isManifest(llvm::StringRef text);
/// For any of the stages of `--emit`.
bool isStage(llvm::StringRef text);

/// The fatbin, code objects and CPU object that an earlier build left under an output prefix.
class EarlierImages {
public:
  explicit EarlierImages(const std::string &prefix);

  /// The paths of those that its manifest lists.
  auto getPaths() const { return llvm::make_first_range(symbols); }
  OutputFiles::Recognizer getRecognizer(const std::string &path) const;

private:
  /// The entry points in each file.
  std::map<std::string, std::vector<std::string>> symbols;
};

/// Where a target's image goes.
std::string getImagePath(const std::string &prefix, llvm::StringRef backend,
                         llvm::StringRef target);

} // namespace tritonc::driver

#endif
