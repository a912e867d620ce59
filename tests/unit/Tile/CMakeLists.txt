tritonc_unit_test(TileTests PCH mlir
  SOURCES IndexRulesTest.cpp TransformsTest.cpp
  LINKS TritoncFrontend TritoncInterpreter TritoncTileTransforms
)
set_property(SOURCE TransformsTest.cpp
  PROPERTY COMPILE_DEFINITIONS TRITONC_STYLES="${CMAKE_CURRENT_SOURCE_DIR}/styles.tri")
