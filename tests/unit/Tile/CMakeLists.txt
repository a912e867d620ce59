tritonc_unit_test(TileTests PCH mlir
  SOURCES IndexRulesTest.cpp SuiteTest.cpp TransformsTest.cpp
  LINKS TritoncFrontend TritoncInterpreter TritoncTileTransforms
)
set_property(SOURCE TransformsTest.cpp
  PROPERTY COMPILE_DEFINITIONS TRITONC_STYLES="${CMAKE_CURRENT_SOURCE_DIR}/styles.tri")
set_property(SOURCE SuiteTest.cpp
  PROPERTY COMPILE_DEFINITIONS TRITONC_SUITE="${PROJECT_SOURCE_DIR}/benchmarks/suite/kernels/")
