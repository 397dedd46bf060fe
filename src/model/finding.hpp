#pragma once

#include <string>

#include "base/error.hpp"

namespace gpupool {

enum class Severity { note, warning, error };

struct Finding {
  std::string code;  // stable, for scripts: "slice-smaller-than-demand"
  Severity severity = Severity::note;
  std::string message;
  std::string remedy;
  std::string subject;  // the workload ("ns/name") or node that it is about, if one
  Location where;
  bool operator==(const Finding&) const = default;
};

}  // namespace gpupool
