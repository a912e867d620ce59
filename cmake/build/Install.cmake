# What `cmake --install` and CPack ship. No file refers to the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

# The build tree is a package too: find_package(tritonc PATHS build).
set(package_files tritoncConfig.cmake TritoncAddLibrary.cmake)
foreach(file IN LISTS package_files)
  configure_file("cmake/${file}" "${file}" COPYONLY)
endforeach()
write_basic_package_version_file(tritoncConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
list(APPEND package_files tritoncConfigVersion.cmake)
list(TRANSFORM package_files PREPEND "${PROJECT_BINARY_DIR}/")

install(TARGETS tritonc DESTINATION bin)
install(FILES ${package_files} DESTINATION lib/cmake/tritonc)
install(FILES tools/tritonc/tritonc.1 DESTINATION share/man/man1)
install(FILES tools/tritonc/completion.bash
  DESTINATION share/bash-completion/completions RENAME tritonc)
install(FILES tools/tritonc/completion.zsh DESTINATION share/zsh/site-functions RENAME _tritonc)
install(FILES README.md DESTINATION share/doc/tritonc)
install(DIRECTORY docs DESTINATION share/doc/tritonc)

set(CPACK_GENERATOR TXZ DEB)
set(CPACK_PACKAGE_CONTACT "The tritonc project")
set(CPACK_PACKAGE_FILE_NAME "tritonc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36)")
include(CPack)
