add_executable(sandbox main.cpp history.cpp)
target_link_libraries(sandbox PRIVATE test_support)
set_target_properties(sandbox PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_dependencies(e2e_packaging sandbox)
