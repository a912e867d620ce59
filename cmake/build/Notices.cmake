# Writes the notices of all that is linked into the executable, from the packages that it was built
# with. It runs at install time, with OUTPUT set.

set(notices "tritonc links these libraries statically. Each section is its package's own notice.\n")
foreach(pattern IN ITEMS
    doc/llvm-22-dev/copyright doc/libmlir-22-dev/copyright doc/liblld-22-dev/copyright
    doc/libcli11-dev/copyright doc/libfmt-dev/copyright doc/nlohmann-json3-dev/copyright
    doc/libutf8proc-dev/copyright doc/zlib1g-dev/copyright doc/libzstd-dev/copyright
    doc/libstdc++-*-dev/copyright common-licenses/Apache-2.0 common-licenses/GPL-3)
  file(GLOB files "/usr/share/${pattern}")
  if(NOT files)
    message(WARNING "There is no /usr/share/${pattern}. Add that notice before you pass this build on.")
  endif()
  foreach(file IN LISTS files)
    file(READ "${file}" text)
    string(REGEX REPLACE "^/usr/share/[^/]+/([^/]+).*" "\\1" name "${file}")
    string(APPEND notices "\n======== ${name} ========\n\n${text}")
  endforeach()
endforeach()
file(WRITE "${OUTPUT}" "${notices}")
