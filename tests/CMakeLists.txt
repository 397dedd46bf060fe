find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# Test code is not what we measure, and compiles several times faster unoptimised.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC gpupool_cli GTest::gmock GTest::gtest ${RAPIDCHECK_LIBRARY})
target_compile_definitions(test_support PRIVATE
  GPUPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}" GPUPOOL_BINARY_DIR="${PROJECT_BINARY_DIR}")

# Each folder TIER/AREA is one test program, TIER_AREA, labelled with its tier.
foreach(tier unit cli e2e)
  file(GLOB areas LIST_DIRECTORIES true CONFIGURE_DEPENDS ${tier}/*)
  add_custom_target(${tier}_tests)
  foreach(folder IN LISTS areas)
    get_filename_component(area "${folder}" NAME)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    if(NOT sources)
      continue()
    endif()
    add_executable(${tier}_${area} ${sources})
    target_link_libraries(${tier}_${area} PRIVATE test_support GTest::gtest_main)
    set_target_properties(${tier}_${area} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    add_dependencies(${tier}_tests ${tier}_${area})
    if(NOT tier STREQUAL "unit")
      add_dependencies(${tier}_${area} gpupool)
    endif()
    add_test(NAME ${tier}_${area} COMMAND ${tier}_${area} --gtest_brief=1)
    set_tests_properties(${tier}_${area} PROPERTIES LABELS ${tier} TIMEOUT 1200)
    # Under CI a missing server is a failure, and nothing may pass for skipped.
    if(NOT "$ENV{CI}" STREQUAL "true")
      set_tests_properties(${tier}_${area} PROPERTIES
        SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests\\.\n\\[  SKIPPED \\] [0-9]+ tests?\\.\n$")
    endif()
  endforeach()
endforeach()

# The longest start first, so that no core waits for them at the end.
set_tests_properties(e2e_deploy e2e_scheduler e2e_why unit_ask unit_plan unit_deploy PROPERTIES COST 100)

# Stand-ins for hardware and its agents bring their own build rules.
file(GLOB stand_ins CONFIGURE_DEPENDS stand_ins/*/CMakeLists.txt)
foreach(rules IN LISTS stand_ins)
  get_filename_component(folder "${rules}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
