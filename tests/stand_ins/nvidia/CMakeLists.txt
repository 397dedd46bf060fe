# Stand-ins for NVIDIA's libraries, each in a folder of its own so that a test can pick any of them for its
# LD_LIBRARY_PATH. The "old" ones lack the entry points that old drivers lack.
function(gpupool_fake_library folder file source)
  add_library(fake_${folder} MODULE ${source})
  target_compile_definitions(fake_${folder} PRIVATE ${ARGN})
  set_target_properties(fake_${folder} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX ".so.1" UNITY_BUILD OFF
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/stand_ins/${folder}")
  add_dependencies(cli_local fake_${folder})
endfunction()

gpupool_fake_library(nvml libnvidia-ml nvml.cpp)
gpupool_fake_library(old_nvml libnvidia-ml nvml.cpp OLD_DRIVER)
gpupool_fake_library(cuda libcuda cuda.cpp)
gpupool_fake_library(old_cuda libcuda cuda.cpp OLD_DRIVER)
add_dependencies(e2e_packaging fake_nvml fake_cuda)
