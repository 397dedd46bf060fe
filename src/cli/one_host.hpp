#pragma once

namespace gpupool::cli {

// Throws in a build without the calls that only Linux has: a launcher there could not keep its promises.
void require_linux();

}  // namespace gpupool::cli
