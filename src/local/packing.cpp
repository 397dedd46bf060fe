#include "local/packing.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace gpupool::local {
namespace {

// Fills one bin after another. Equal items are counted, not told apart, and only fillings to which no item can be
// added are tried: moving an item into a bin that has room for it never spoils a packing.
class BinSearch {
 public:
  BinSearch(const std::vector<std::int64_t>& sizes, std::vector<Bin> bins, std::int64_t most_steps)
      : bins_(std::move(bins)), steps_left_(most_steps) {
    std::map<std::int64_t, int, std::greater<>> counts;
    std::int64_t grain = 0;
    for (const std::int64_t size : sizes) {
      ++counts[size];
      grain = std::gcd(grain, size);
    }
    for (const auto& [size, count] : counts) {
      sizes_.push_back(size);
      left_.push_back(count);
    }
    for (Bin& bin : bins_) bin.room = std::max<std::int64_t>(bin.room, 0) / grain * grain;
  }

  bool run() {
    std::int64_t spare = -volume_from(0);
    for (const Bin& bin : bins_) spare += bin.room;
    return open_bin(0, spare);
  }

  [[nodiscard]] bool gave_up() const { return steps_left_ < 0; }
  // The bins of the items of each size.
  [[nodiscard]] std::map<std::int64_t, std::vector<std::size_t>> placements() const { return placements_; }

 private:
  [[nodiscard]] std::int64_t volume_from(std::size_t kind) const {
    return std::inner_product(sizes_.begin() + static_cast<std::ptrdiff_t>(kind), sizes_.end(),
                              left_.begin() + static_cast<std::ptrdiff_t>(kind), std::int64_t{0});
  }

  // The largest kind from `kind` on that has an item left and fits `room`, or the number of kinds.
  [[nodiscard]] std::size_t next_kind(std::size_t kind, std::int64_t room) const {
    while (kind < sizes_.size() && (left_[kind] == 0 || sizes_[kind] > room)) ++kind;
    return kind;
  }

  // For each size: the bins must have places enough for the items that are at least so large.
  [[nodiscard]] bool has_places_from(std::size_t first_bin) const {
    std::int64_t items = 0;
    for (std::size_t kind = 0; kind < sizes_.size(); ++kind) {
      items += left_[kind];
      std::int64_t places = 0;
      for (std::size_t bin = first_bin; bin < bins_.size(); ++bin) {
        places += std::min(bins_[bin].room / sizes_[kind], bins_[bin].one_item ? 1 : items);
      }
      if (places < items) return false;
    }
    return true;
  }

  // `spare` is the room that this bin and the later ones may leave empty.
  bool open_bin(std::size_t bin, std::int64_t spare) {
    if (volume_from(0) == 0) return true;
    steps_left_ -= static_cast<std::int64_t>(sizes_.size());
    if (spare < 0 || !has_places_from(bin) || !dead_ends_.emplace(bin, left_).second) return false;
    const Bin& here = bins_[bin];
    const bool rest_alike = std::all_of(bins_.begin() + static_cast<std::ptrdiff_t>(bin), bins_.end(),
                                        [&](const Bin& other) { return other.room == here.room && !other.one_item; });
    // Among equal bins the largest item may as well go here, and a bin for one item is best spent on the largest.
    const std::size_t largest = next_kind(0, here.room);
    if (largest < sizes_.size() && (rest_alike || here.one_item)) return place(bin, largest, here.room, spare);
    return fill(bin, 0, here.room, spare);
  }

  bool place(std::size_t bin, std::size_t kind, std::int64_t room, std::int64_t spare) {
    --left_[kind];
    room -= sizes_[kind];
    const bool packed = bins_[bin].one_item ? open_bin(bin + 1, spare - room) : fill(bin, kind, room, spare);
    ++left_[kind];
    if (packed) placements_[sizes_[kind]].push_back(bin);
    return packed;
  }

  bool fill(std::size_t bin, std::size_t from_kind, std::int64_t room, std::int64_t spare) {
    if (next_kind(0, room) == sizes_.size()) return open_bin(bin + 1, spare - room);
    for (std::size_t kind = next_kind(from_kind, room); kind < sizes_.size(); kind = next_kind(kind + 1, room)) {
      if (--steps_left_ < 0 || room - volume_from(kind) > spare) return false;
      if (place(bin, kind, room, spare)) return true;
    }
    return false;
  }

  std::vector<Bin> bins_;
  std::vector<std::int64_t> sizes_;  // each size once, largest first
  std::vector<int> left_;            // how many of each are not placed
  std::set<std::pair<std::size_t, std::vector<int>>> dead_ends_;
  std::map<std::int64_t, std::vector<std::size_t>> placements_;  // last bin first
  std::int64_t steps_left_;
};

}  // namespace

BinPacking pack_bins(const std::vector<std::int64_t>& sizes, const std::vector<Bin>& bins, std::int64_t most_steps) {
  using Outcome = BinPacking::Outcome;
  if (sizes.empty()) return {.outcome = Outcome::packed};
  BinSearch search(sizes, bins, most_steps);
  if (!search.run()) return {.outcome = search.gave_up() ? Outcome::gave_up : Outcome::impossible};
  BinPacking packing{.outcome = Outcome::packed};
  auto placements = search.placements();
  for (const std::int64_t size : sizes) {
    packing.bin_of.push_back(placements[size].back());
    placements[size].pop_back();
  }
  return packing;
}

}  // namespace gpupool::local
