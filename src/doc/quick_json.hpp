#pragma once

#include <simdjson.h>

#include "doc/tree.hpp"

namespace gpupool::doc {

// Refills `tree`, without positions, from what simdjson has parsed. Private to this layer.
void fill_tree(Tree& tree, simdjson::dom::element root);

}  // namespace gpupool::doc
