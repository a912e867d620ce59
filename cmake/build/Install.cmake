# What `cmake --install` and CPack ship. No file refers to the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

# The build tree is a package too: find_package(tritonc PATHS build).
set(package_files tritoncConfig.cmake TritoncAddLibrary.cmake)
foreach(file IN LISTS package_files)
  configure_file("cmake/${file}" "${file}" COPYONLY)
endforeach()
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/kernels" "${PROJECT_BINARY_DIR}/kernels" SYMBOLIC)
write_basic_package_version_file(tritoncConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
list(APPEND package_files tritoncConfigVersion.cmake)
list(TRANSFORM package_files PREPEND "${PROJECT_BINARY_DIR}/")

# pip puts a wheel's scripts and data under the environment's prefix, which gives the same tree.
if(SKBUILD)
  set(bin "${SKBUILD_SCRIPTS_DIR}")
  set(root "${SKBUILD_DATA_DIR}")
else()
  set(bin bin)
  set(root .)
endif()

install(TARGETS tritonc DESTINATION "${bin}")
install(PROGRAMS tools/slurm/tritonc-slurm-tune DESTINATION "${bin}")
install(FILES ${package_files} DESTINATION "${root}/lib/cmake/tritonc")
install(DIRECTORY kernels tools/bazel DESTINATION "${root}/share/tritonc"
  PATTERN __pycache__ EXCLUDE)
install(FILES tools/tritonc/tritonc.1 DESTINATION "${root}/share/man/man1")
install(FILES tools/tritonc/completion.bash
  DESTINATION "${root}/share/bash-completion/completions" RENAME tritonc)
install(FILES tools/tritonc/completion.zsh
  DESTINATION "${root}/share/zsh/site-functions" RENAME _tritonc)
install(DIRECTORY docs DESTINATION "${root}/share/doc/tritonc")

set(notices "${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt")
install(CODE "set(OUTPUT [[${notices}]])")
install(SCRIPT cmake/build/Notices.cmake)
install(FILES README.md "${notices}" DESTINATION "${root}/share/doc/tritonc")
if(SKBUILD)
  install(FILES "${notices}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
endif()

set(CPACK_GENERATOR TXZ DEB)
set(CPACK_PACKAGE_CONTACT "The tritonc project")
set(CPACK_PACKAGE_FILE_NAME "tritonc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36)")
include(CPack)
