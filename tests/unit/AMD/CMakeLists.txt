tritonc_unit_test(AmdTests SOURCES LaneMapsTest.cpp)
tritonc_embed(AmdTests lane-maps.json tritonc::laneMaps)
