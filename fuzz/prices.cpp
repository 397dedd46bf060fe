#include "objects/prices.hpp"

#include "target.hpp"

namespace gpupool::fuzz {

void try_input(const std::string& input) {
  for (const char* name : {"prices.csv", "prices.yaml"}) {
    refusing_clearly([&] { return objects::parse_prices(input, name); });
  }
}

}  // namespace gpupool::fuzz
