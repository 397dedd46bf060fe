#pragma once

#include <string>

#include "base/error.hpp"

namespace gpupool::test {

// The message and remedy of the bad input that `action` throws, or "accepted".
template <class Action>
[[nodiscard]] std::string refusal_of(const Action& action) {
  try {
    (void)action();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    return std::string(error.what()) + " | " + error.remedy();
  }
  return "accepted";
}

}  // namespace gpupool::test
