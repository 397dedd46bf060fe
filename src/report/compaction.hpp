#pragma once

#include <string>

#include "doc/json.hpp"
#include "plan/compaction.hpp"
#include "report/table.hpp"

namespace gpupool::report {

[[nodiscard]] Json compaction_json(const Compaction& compaction);
[[nodiscard]] std::string compaction_text(const Compaction& compaction, const MigCatalog& catalog,
                                          const Screen& screen);
[[nodiscard]] std::string compaction_markdown(const Compaction& compaction);

}  // namespace gpupool::report
