# The least that has a header, a compile and a device link. GPU is CUDA or HIP.
cmake_minimum_required(VERSION 3.21)
project(tiny LANGUAGES $ENV{GPU})

add_executable(app main.cu)
target_include_directories(app PRIVATE "inc dir")
set_source_files_properties(main.cu PROPERTIES LANGUAGE $ENV{GPU})
set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
if("$ENV{GPU}" STREQUAL HIP)
  target_compile_options(app PRIVATE -fgpu-rdc -include hip/hip_runtime.h)
  target_link_options(app PRIVATE -fgpu-rdc)
endif()
