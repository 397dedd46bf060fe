cmake_minimum_required(VERSION 3.22)
project(gpupool VERSION 0.1.0 LANGUAGES CXX)

option(GPUPOOL_TESTS "Build the tests and benchmarks" OFF)
option(GPUPOOL_WERROR "Treat compiler warnings as errors" OFF)
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux is_linux)
option(GPUPOOL_LINUX_CALLS "Use the calls that only Linux has. Without them the one-host commands refuse" ${is_linux})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

# Fused multiply-adds round differently, and a plan must be the same on every machine.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 and 13 raise these inside libstdc++'s own string and optional code when optimising.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(GPUPOOL_WERROR)
  add_compile_options(-Werror)
endif()

include(cmake/Libraries.cmake)
include(cmake/Layers.cmake)
add_subdirectory(src)
include(cmake/Install.cmake)

if(GPUPOOL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(fuzz)
endif()
