tritonc_unit_test(TileTests PCH mlir SOURCES IndexRulesTest.cpp LINKS TritoncTileTransforms)
