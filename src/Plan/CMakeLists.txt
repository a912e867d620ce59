tritonc_component(TritoncPlan SOURCES HostExpr.cpp HostFacts.cpp PlanJson.cpp)
