# Writes the C++ file OUTPUT, which defines getKernelLibraryFiles() with the bytes of FILES.

set(entries "")
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  file(READ "${file}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "    {\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"Frontend/KernelLibrary.h\"
llvm::ArrayRef<tritonc::frontend::LibraryFile> tritonc::frontend::getKernelLibraryFiles() {
  static constexpr LibraryFile files[] = {\n${entries}  };
  return files;
}\n")
