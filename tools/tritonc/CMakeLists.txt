tritonc_executable(tritonc SOURCES Main.cpp LINKS TritoncDriver)
# The compile cache tells builds of tritonc apart by this.
target_link_options(tritonc PRIVATE -Wl,--build-id=fast)
