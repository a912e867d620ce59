# This folder is an ordinary project that uses tritonc:
#
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=build
#   cmake --build build-examples && ctest --test-dir build-examples

cmake_minimum_required(VERSION 3.22)
project(tritonc_examples C CXX)
enable_testing()

find_package(tritonc REQUIRED)
set(TRITONC_TARGETS "sm_90;cpu" CACHE STRING "What the examples' kernels are built for")

add_library(example_support STATIC support/Device.cpp support/Numbers.cpp)
target_include_directories(example_support PUBLIC support)
target_compile_features(example_support PUBLIC cxx_std_17)
target_link_libraries(example_support PUBLIC ${CMAKE_DL_LIBS})

# Builds NAME/main.cpp as NAME for the GPU, and as NAME_cpu for the CPU.
function(add_example name)
  set(programs "")
  if(TRITONC_TARGETS MATCHES "sm_|gfx|native")
    list(APPEND programs ${name})
  endif()
  if("cpu" IN_LIST TRITONC_TARGETS)
    list(APPEND programs ${name}_cpu)
  endif()
  foreach(program IN LISTS programs)
    add_executable(${program} ${name}/main.cpp)
    target_link_libraries(${program} PRIVATE example_support ${ARGN})
    if(program MATCHES "_cpu$")
      target_compile_definitions(${program} PRIVATE TRITONC_BACKEND=cpu)
    endif()
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
    add_test(NAME example/${program} COMMAND ${program})
    set_tests_properties(example/${program} PROPERTIES SKIP_RETURN_CODE 77 LABELS example)
  endforeach()
endfunction()

foreach(name conv2d dropout layernorm matmul rms_norm softmax vector_add)
  tritonc_add_library(${name}_kernels SOURCES ${name}/${name}.tri)
  add_example(${name} ${name}_kernels)
endforeach()

tritonc_add_library(attention_kernels SOURCES attention/attention_forward.tri)
add_example(attention attention_kernels)

tritonc_add_library(model_kernels SOURCES torch_compile/output_code.tri)
add_example(torch_compile model_kernels)

# GPT-2 or a Llama block, which models/export.py has saved.
set(MODEL_FOLDER "" CACHE PATH "A folder that models/export.py has written")
if(MODEL_FOLDER)
  tritonc_add_library(exported_kernels SOURCES "${MODEL_FOLDER}/output_code.py")
  add_executable(models models/main.cpp)
  target_link_libraries(models PRIVATE example_support exported_kernels)
  set_target_properties(models PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()

tritonc_add_library(transformer_kernels SOURCES
  transformer/rmsnorm_residual.tri transformer/rope.tri transformer/swap_axes.tri
  transformer/swiglu.tri)
add_example(transformer transformer_kernels attention_kernels matmul_kernels)

add_subdirectory(llm)

# A Gluon kernel is written for one chip.
function(add_example_for target name)
  if(target IN_LIST TRITONC_TARGETS)
    set(TRITONC_TARGETS ${target})
    tritonc_add_library(${name}_kernels SOURCES ${name}/${name}.tri)
    add_example(${name} ${name}_kernels)
  endif()
endfunction()
add_example_for(sm_90 gluon_matmul)
