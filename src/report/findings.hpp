#pragma once

#include <string>
#include <vector>

#include "doc/json.hpp"
#include "model/finding.hpp"
#include "report/table.hpp"

namespace gpupool::report {

// An object that holds only "schemaVersion": the start of every JSON result.
[[nodiscard]] Json new_document();

[[nodiscard]] Json findings_json(const std::vector<Finding>& findings);
// Many findings with one code are cut to the first few, unless the screen is wide.
[[nodiscard]] std::string findings_text(const std::vector<Finding>& findings, const Screen& screen);
[[nodiscard]] Table findings_table(const std::vector<Finding>& findings);
[[nodiscard]] std::string findings_markdown(const std::vector<Finding>& findings);

}  // namespace gpupool::report
