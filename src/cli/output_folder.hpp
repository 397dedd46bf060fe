#pragma once

#include <string>

#include "render/change.hpp"

namespace gpupool::cli {

// Makes `folder` hold these files and none from an earlier run. Other files stay, and one that is in the way is an
// error before anything is written.
void write_folder(const std::string& folder, const render::Files& files);

}  // namespace gpupool::cli
