#pragma once

#include <string>

namespace gpupool {

// Whether what we hold of a live cluster is current.
struct Sight {
  enum class State { starting, seeing, blind };
  State state = State::starting;
  std::string reason;  // why it is blind
  std::string remedy;
};

}  // namespace gpupool
