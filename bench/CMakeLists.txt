# Each bench/NAME.cpp is one program, build/bench/NAME. They are not built by default: see scripts/bench.mk.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(bench_support STATIC EXCLUDE_FROM_ALL ${support_sources})
target_include_directories(bench_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(bench_support PUBLIC test_support simdjson::simdjson)

add_custom_target(benchmarks)
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS programs)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(bench_${name} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(bench_${name} PRIVATE bench_support)
  set_target_properties(bench_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")
  add_dependencies(bench_${name} gpupool)
  add_dependencies(benchmarks bench_${name})
endforeach()
