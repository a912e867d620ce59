tritonc_unit_test(LayoutTests SOURCES LayoutTest.cpp LINKS TritoncLayout)
