#pragma once

#include <vector>

#include "objects/templates.hpp"

namespace gpupool::objects {

// Says of each template's demand how its pods belong together.
void set_groupings(std::vector<Demand>& demands, const GroupRule& rule, doc::Value object,
                   const std::vector<PodTemplate>& templates);

}  // namespace gpupool::objects
