# Writes the C++ file OUTPUT, in which the std::string_view SYMBOL holds the bytes of INPUT.

file(SIZE "${INPUT}" size)
file(READ "${INPUT}" hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
string(REGEX MATCH "^((.*)::)?([^:]+)$" parts "${SYMBOL}")
set(definition "extern const std::string_view ${CMAKE_MATCH_3}{\"${escaped}\", ${size}};")
if(CMAKE_MATCH_2)
  set(definition "namespace ${CMAKE_MATCH_2} {\n${definition}\n}")
endif()
file(WRITE "${OUTPUT}" "#include <string_view>\n${definition}\n")
