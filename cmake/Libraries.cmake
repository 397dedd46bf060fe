# Finds the libraries of scripts/packages/build.txt, or on macOS of homebrew-build.txt beside it.
if(APPLE)
  # On Apple silicon neither CMake nor the compiler looks in Homebrew's folder.
  execute_process(COMMAND brew --prefix OUTPUT_VARIABLE homebrew OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND CMAKE_PREFIX_PATH "${homebrew}")
  include_directories(SYSTEM "${homebrew}/include")
  link_directories("${homebrew}/lib")
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  # From there on core.h lacks fmt::format without this. In Debian's fmt it is much the lighter header.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(CURL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
# Static where the first folder that has the library has that too. One from a later folder may not match the headers.
find_library(YAML_LIBRARY NAMES libyaml.a yaml NAMES_PER_DIR REQUIRED)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc NAMES_PER_DIR REQUIRED)
find_library(RE2_ITSELF NAMES libre2.a re2 NAMES_PER_DIR REQUIRED)
# Releases of RE2 since 2023 need Abseil, which only pkg-config knows.
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED re2)
list(REMOVE_ITEM RE2_STATIC_LIBRARIES re2)
set(RE2_LIBRARY ${RE2_ITSELF} ${RE2_STATIC_LIBRARIES})
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.73)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
