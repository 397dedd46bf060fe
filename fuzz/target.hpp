#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/error.hpp"

namespace gpupool::fuzz {

// Each target defines this. It may throw `Error`, which is a clear refusal; anything else is a finding.
void try_input(const std::string& input);

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// So that one parser's refusal does not keep the input from the next.
template <class Parse>
void refusing_clearly(const Parse& parse) {
  try {
    (void)parse();
  } catch (const Error& error) {
    require(error.what()[0] != '\0', "a refusal has a message");
  }
}

}  // namespace gpupool::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gpupool::fuzz::refusing_clearly([&] { gpupool::fuzz::try_input({data, data + size}); });
  return 0;
}
