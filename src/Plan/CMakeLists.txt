tritonc_component(TritoncPlan SOURCES HostExpr.cpp PlanJson.cpp)
