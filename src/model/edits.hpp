#pragma once

#include <vector>

#include "base/error.hpp"

namespace gpupool {

// What a change does to one object of the input, or to one component of a flow.
struct Edited {
  struct Line {
    Location where;
    bool is_demand = false;  // it sets a count, a resource or where pods may go
  };
  Location start;
  bool is_new = false;
  std::vector<Line> lines;  // those that differ from the base's
};
using Edits = std::vector<Edited>;  // in the order of the input

// Where to show a finding about `declared`, since a review shows only what is on the lines of a change: the nearest
// edit of its own object. One that the change `brought` on an object that it left alone goes on its first edit of
// demand.
[[nodiscard]] Location place_in_change(const Edits& edits, const Location& declared, bool brought);

}  // namespace gpupool
