#include "hardware/check.hpp"

#include "base/text.hpp"

namespace gpupool::hardware {

Check judged(std::string topic, std::string subject, const std::vector<std::string>& faults, std::string if_none) {
  return {.topic = std::move(topic),
          .subject = std::move(subject),
          .outcome = faults.empty() ? Outcome::passed : Outcome::failed,
          .text = faults.empty() ? std::move(if_none) : join(faults, "; ")};
}

}  // namespace gpupool::hardware
