tritonc_component(TritoncPlan
  SOURCES Bindings.cpp DType.cpp Guards.cpp HostExpr.cpp HostFacts.cpp HostPlan.cpp Marks.cpp
    PlanJson.cpp ScaleGrid.cpp)
