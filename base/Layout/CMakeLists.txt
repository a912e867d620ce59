tritonc_component(TritoncLayout SOURCES BitMatrix.cpp Layout.cpp)
