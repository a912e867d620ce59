find_package(Catch2 2 REQUIRED)

tritonc_add_folders(unit/*)
