#include "model/demand.hpp"

namespace gpupool {

std::string display_name(const Demand& demand) {
  return demand.role.empty() ? demand.workload.name : demand.workload.name + "/" + demand.role;
}

}  // namespace gpupool
