# gpupool_layer(NAME USES layers... LIBRARIES libraries...) makes src/NAME a library.
#
# A layer's include path holds links to its own folder and to those it uses, and nothing else,
# so an include that runs against the direction of the design does not build.
function(gpupool_layer name)
  cmake_parse_arguments(LAYER "" "" "USES;LIBRARIES" ${ARGN})
  set(folder "${PROJECT_SOURCE_DIR}/src/${name}")
  set(view "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${folder}" "${view}/${name}" SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  gpupool_embed_data(${name} embedded)
  add_library(gpupool_${name} STATIC ${sources} "${embedded}")
  target_include_directories(gpupool_${name} PUBLIC "${view}")
  list(TRANSFORM LAYER_USES PREPEND gpupool_)
  target_link_libraries(gpupool_${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_LIBRARIES})
endfunction()

# gpupool_list_files(cli commands Command): each src/cli/commands/NAME.cpp defines `Command NAME_command()`, and
# src/cli/command_list.cpp.in lists them all. So it takes one file to add a command, or a format.
function(gpupool_list_files layer folder type)
  string(TOLOWER "${type}" noun)
  file(GLOB files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${layer}/${folder}/*.cpp")
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME_WE)
    string(APPEND declarations "${type} ${name}_${noun}();\n")
    string(APPEND calls "${name}_${noun}(), ")
  endforeach()
  configure_file("${layer}/${noun}_list.cpp.in" "${noun}_list.cpp" @ONLY)
  target_sources(gpupool_${layer} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${noun}_list.cpp")
endfunction()

# Builds each file of src/LAYER/data into the program. data/mig-catalog.yaml becomes
# `std::string_view gpupool::embedded::mig_catalog_yaml()`, declared in "LAYER_data.hpp". "LAYER_files.hpp" has them
# all by name, as `gpupool::embedded::LAYER_files()`.
function(gpupool_embed_data layer out_source)
  file(GLOB files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${layer}/data/*")
  set(declarations "")
  set(definitions "")
  set(entries "")
  foreach(file IN LISTS files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    get_filename_component(name "${file}" NAME)
    string(MAKE_C_IDENTIFIER "${name}" symbol)
    string(APPEND entries "{\"${name}\", ${symbol}()}, ")
    file(READ "${file}" text)
    string(APPEND declarations "std::string_view ${symbol}();\n")
    string(APPEND definitions "std::string_view ${symbol}() { return R\"embedded(${text})embedded\"; }\n")
  endforeach()
  set(stem "${PROJECT_BINARY_DIR}/layers/${layer}/${layer}_data")
  gpupool_write_if_changed("${stem}.hpp"
    "#pragma once\n#include <string_view>\nnamespace gpupool::embedded {\n${declarations}}\n")
  gpupool_write_if_changed("${stem}.cpp"
    "#include \"${layer}_data.hpp\"\nnamespace gpupool::embedded {\n${definitions}}\n")
  gpupool_write_if_changed("${PROJECT_BINARY_DIR}/layers/${layer}/${layer}_files.hpp"
    "#pragma once\n#include <map>\n#include \"${layer}_data.hpp\"\nnamespace gpupool::embedded {
inline std::map<std::string_view, std::string_view> ${layer}_files() { return {${entries}}; }\n}\n")
  set(${out_source} "${stem}.cpp" PARENT_SCOPE)
endfunction()

function(gpupool_write_if_changed path text)
  file(WRITE "${path}.new" "${text}")
  file(COPY_FILE "${path}.new" "${path}" ONLY_IF_DIFFERENT)
  file(REMOVE "${path}.new")
endfunction()
