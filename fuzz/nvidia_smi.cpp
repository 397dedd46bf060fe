#include "local/nvidia_smi.hpp"

#include "target.hpp"

namespace gpupool::fuzz {

// The query's CSV, then a form feed, then what `nvidia-smi -L` prints.
void try_input(const std::string& input) {
  const std::size_t listing = input.find('\f');
  for (const auto columns : {local::SmiColumns::all, local::SmiColumns::without_compute_capability}) {
    const auto cards = local::parse_nvidia_smi(input.substr(0, listing), columns);
    if (const auto* found = std::get_if<local::Devices>(&cards)) {
      (void)local::with_listed_slices(*found, input.substr(listing + 1));
    }
  }
}

}  // namespace gpupool::fuzz
