tritonc_component(TritoncPlan SOURCES HostExpr.cpp HostFacts.cpp HostPlan.cpp PlanJson.cpp)
