#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/demand.hpp"

namespace gpupool {

struct Component {
  enum class Fallback { cpu, none };  // none: a grant smaller than the request is fatal
  std::string name;
  Location where;
  std::string image;
  std::vector<std::string> command;
  std::vector<std::string> args;
  std::vector<std::pair<std::string, std::string>> env;
  std::int64_t replicas = 1;
  Resources requests;  // CPU and memory
  GpuDemand gpu;       // descriptor defaults and overrides already merged
  Fallback fallback = Fallback::cpu;
  std::optional<std::int64_t> autoscaling_max;
  std::string autoscaling_triggers;  // JSON, passed through to KEDA
};

struct Flow {
  enum class Type { realtime, batch };
  std::string name;
  std::string ns;  // empty when the file names none
  Location where;
  Type type = Type::realtime;
  std::vector<Component> components;
};

}  // namespace gpupool
