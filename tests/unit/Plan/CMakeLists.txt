tritonc_unit_test(PlanTests SOURCES HostExprTest.cpp LINKS TritoncNumerics TritoncPlan)
