# Stands in for kubelets, the GPU Operator, its MIG manager and the device plugin. It links nothing of the product's,
# so that it can disagree with it.
find_package(OpenSSL REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpu_cluster_stand_in ${sources})
target_link_libraries(gpu_cluster_stand_in PRIVATE
  CURL::libcurl OpenSSL::SSL nlohmann_json::nlohmann_json ${YAML_LIBRARY} Threads::Threads)
set_target_properties(gpu_cluster_stand_in PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
# It parses the whole cluster many times a second.
target_compile_options(gpu_cluster_stand_in PRIVATE -O1)
add_dependencies(test_support gpu_cluster_stand_in)
