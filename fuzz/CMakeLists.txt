# Each fuzz/NAME.cpp is one libFuzzer program, build/fuzz/bin/fuzz_NAME: see scripts/fuzz.sh.
# Other builds only compile them, so that they cannot fall behind the code and are linted with it.
file(GLOB targets CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS targets)
  get_filename_component(name "${source}" NAME_WE)
  # A target links only the layers that it includes, so that the rest is not built under the sanitizers.
  file(STRINGS "${source}" layers REGEX "^#include \"[a-z]+/")
  list(TRANSFORM layers REPLACE "^#include \"([a-z]+)/.*" "gpupool_\\1")
  if(GPUPOOL_FUZZ)
    add_executable(fuzz_${name} "${source}")
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT "${source}")
    target_compile_options(fuzz_${name} PRIVATE -O0)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${layers})
endforeach()
