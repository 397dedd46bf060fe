#include "cli/one_host.hpp"

#include "base/error.hpp"
#include "local/platform.hpp"

namespace gpupool::cli {

void require_linux() {
  if (local::platform::has_linux_calls()) return;
  throw Error(ErrorKind::environment, "this command uses the machine's own GPUs, which needs gpupool built for Linux",
              "Run it on the machine that has the GPUs. For a cluster, see 'devices --manifest'.");
}

}  // namespace gpupool::cli
