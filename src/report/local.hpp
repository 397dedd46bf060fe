#pragma once

#include <string>

#include "doc/json.hpp"
#include "local/grant_check.hpp"
#include "local/grants.hpp"
#include "local/load.hpp"
#include "local/properties.hpp"
#include "report/table.hpp"

namespace gpupool::report {

[[nodiscard]] std::string properties_text(const local::VisibleProperties& visible);
[[nodiscard]] Json properties_json(const local::VisibleProperties& visible);

[[nodiscard]] std::string load_text(const local::LoadResult& result, const std::string& name);
[[nodiscard]] Json load_json(const local::LoadResult& result);

[[nodiscard]] std::string allocation_text(const local::Allocation& allocation, const Screen& screen);
[[nodiscard]] Json allocation_json(const local::Allocation& allocation);

[[nodiscard]] std::string grant_check_text(const local::GrantCheck& check, const Screen& screen);
[[nodiscard]] Json grant_check_json(const local::GrantCheck& check);

}  // namespace gpupool::report
