#pragma once

#include <string>

#include "model/prices.hpp"

namespace gpupool::objects {

// A price file, CSV or YAML, as people and spreadsheets save it. Throws bad input with the line.
[[nodiscard]] PriceList parse_prices(std::string bytes, const std::string& name);

}  // namespace gpupool::objects
