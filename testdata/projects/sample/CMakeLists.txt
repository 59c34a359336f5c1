cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "GPU architectures")
project(sample LANGUAGES CXX CUDA)

option(SEPARABLE "Compile with relocatable device code" OFF)
option(DEVICE_LTO "Optimize device code at link time; implies SEPARABLE" OFF)

if(SEPARABLE OR DEVICE_LTO)
  set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${DEVICE_LTO})
  add_compile_definitions(SEPARABLE)
endif()

add_library(kernels STATIC src/fill.cu src/matrix.cu src/reduce.cu)
target_include_directories(kernels PUBLIC include)
target_compile_features(kernels PUBLIC cuda_std_17)

add_executable(app src/main.cu)
target_link_libraries(app PRIVATE kernels)
