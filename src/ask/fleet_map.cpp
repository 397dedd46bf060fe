#include "ask/fleet_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ask/usage_rows.hpp"

namespace gpupool {
namespace {

// A node may claim millions of cards or units. Beyond these, cards come without parts, and units as one part a holder.
constexpr std::int64_t most_cards_with_parts = 256;
constexpr std::int64_t most_units_drawn_on_a_card = 16;
constexpr double rounding_slack = 1e-6;

// "gpu3/gi7" and "gpu-3-mig-1g10gb-0" are slices of "gpu3" and "gpu-3".
std::string card_named_by(const std::string& device) {
  return device.substr(0, std::min(device.find('/'), device.find("-mig-")));
}

double filled_part(const MapCard& card) {
  return std::accumulate(card.parts.begin(), card.parts.end(), 0.0,
                         [](double sum, const MapPart& part) { return sum + part.size; });
}

// The states that the tally may have counted a layer's card under, the likeliest first.
std::vector<MapState> likely_states(const CardUsage& card) {
  using enum MapState;
  const bool is_empty = card.holders.empty() && card.part_given == 0;
  if (card.state == CardUsage::State::unknown) return {unknown, sliced, shared};
  if (is_empty && card.state == CardUsage::State::unusable) return {stranded, unknown, sliced, shared};
  if (is_empty) return {free, shared, sliced, stranded, unknown};
  if (card.holders.size() == 1 && card.part_given >= 1) return {held, shared, sliced, unknown};
  return {shared, sliced, unknown, held};
}

// Hands out the cards of one node's tally, so that the map cannot disagree with it.
class NodeMapper {
 public:
  NodeMapper(const NodeUsage& usage, const GpuModel* model)
      : usage_(usage), model_(model), node_{.usage = &usage}, left_{usage.cards.held,     usage.cards.sliced,
                                                                    usage.cards.shared,   usage.cards.free,
                                                                    usage.cards.stranded, usage.cards.unknown} {}

  MapNode map() && {
    list_holders();
    add_layer_cards();
    add_held_cards();
    add_cut_cards(MapState::sliced);
    add_cut_cards(MapState::shared);
    for (std::size_t state = 0; state < left_.size(); ++state) {
      if (left_.at(state) > 0) node_.cards.push_back({static_cast<MapState>(state), left_.at(state)});
    }
    if (usage_.shared_cards.empty()) std::ranges::stable_sort(node_.cards, {}, &MapCard::state);
    return std::move(node_);
  }

 private:
  struct Piece {
    MapPart part;
    std::string card;  // its name, where the cluster tells
  };

  std::int64_t take(MapState state, std::int64_t wanted) {
    std::int64_t& left = left_.at(static_cast<std::size_t>(state));
    const std::int64_t taken = std::clamp<std::int64_t>(wanted, 0, left);
    left -= taken;
    return taken;
  }

  void list_holders() {
    const bool has_one_card = usage_.cards.total() == 1 && usage_.cards.uncounted_nodes == 0;
    const auto add = [&](const Holder& holder, std::optional<std::size_t> row) {
      const bool has_all = holder.cards == static_cast<double>(usage_.cards.total()) && holder.cards > 0;
      node_.holders.push_back({&holder, row, has_one_card || has_all || !holder.devices.empty()});
    };
    for (std::size_t row = 0; row < usage_.rows.size(); ++row) {
      for (const Holder& holder : usage_.rows[row].holders) add(holder, row);
    }
    for (const Holder& holder : usage_.uncounted) add(holder, std::nullopt);
  }

  // Every card tries its likeliest state before any tries its second.
  void add_layer_cards() {
    std::vector<std::optional<MapState>> states(usage_.shared_cards.size());
    for (std::size_t rank = 0; rank < left_.size(); ++rank) {
      for (std::size_t i = 0; i < states.size(); ++i) {
        if (states[i]) continue;
        const std::vector<MapState> likely = likely_states(usage_.shared_cards[i]);
        if (rank < likely.size() && take(likely[rank], 1) == 1) states[i] = likely[rank];
      }
    }
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (states[i]) node_.cards.push_back(layer_card(usage_.shared_cards[i], *states[i]));
    }
  }

  [[nodiscard]] MapCard layer_card(const CardUsage& shared, MapState state) const {
    MapCard card{.state = state, .id = shared.id};
    if (state == MapState::free || state == MapState::stranded) return card;
    for (const CardHolder& sharer : shared.holders) {
      if (sharer.is_reservation && sharer.part == 0) continue;
      const auto listed = std::ranges::find_if(node_.holders, [&](const MapHolder& one) {
        return one.holder->pod == sharer.pod && one.holder->ns == sharer.ns;
      });
      card.parts.push_back({.size = sharer.part});
      if (listed != node_.holders.end()) card.parts.back().holder = listed - node_.holders.begin();
    }
    const double unlisted = shared.part_given - filled_part(card);
    if (unlisted > rounding_slack) card.parts.push_back({.size = unlisted});
    const bool is_open = shared.state == CardUsage::State::free || shared.state == CardUsage::State::shared;
    if (state != MapState::unknown && shared.state != CardUsage::State::unknown) fill_up(card, is_open, std::nullopt);
    return card;
  }

  [[nodiscard]] MapState unheld_state(bool is_open) const {
    return is_open && usage_.takes_pods ? MapState::free : MapState::stranded;
  }

  void fill_up(MapCard& card, bool is_open, std::optional<std::size_t> row) const {
    const double rest = 1 - filled_part(card);
    if (rest > rounding_slack) card.parts.push_back({unheld_state(is_open), rest, row});
  }

  void add_held_cards() {
    std::map<std::string_view, std::size_t> by_id;  // several pods can use one claim
    for (std::size_t index = 0; index < node_.holders.size(); ++index) {
      const MapHolder& entry = node_.holders[index];
      if (!entry.row || usage_.rows[*entry.row].unit.kind != UnitKind::whole) continue;
      const MapPart whole{.row = entry.row, .holder = index};
      if (std::ssize(entry.holder->devices) != entry.holder->units) {
        if (const std::int64_t count = take(MapState::held, entry.holder->units); count > 0)
          node_.cards.push_back({MapState::held, count, "", {whole}});
        continue;
      }
      for (const std::string& device : entry.holder->devices) {
        if (const auto known = by_id.find(device); known != by_id.end() && !entry.holder->claim.empty()) {
          node_.cards[known->second].parts.push_back(whole);
        } else if (take(MapState::held, 1) == 1) {
          by_id[device] = node_.cards.size();
          node_.cards.push_back({MapState::held, 1, device, {whole}});
        }
      }
    }
  }

  // The cards that a row's units are parts of.
  [[nodiscard]] std::optional<MapState> cards_of_row(const UsageRow& row) const {
    if (counts_as_card(row.unit.kind)) return std::nullopt;
    const bool is_slice = row.unit.kind == UnitKind::mig || !row.unit.profile.empty();
    return (is_slice ? usage_.cards.sliced > 0 : usage_.cards.shared == 0) ? MapState::sliced : MapState::shared;
  }

  // Where nothing tells a unit's size, all units of these cards are taken to be alike.
  [[nodiscard]] double unit_size(const UsageRow& row, MapState state, std::int64_t cards) const {
    if (const auto part = card_part_of(row.unit, model_)) return *part;
    double units = 0;
    for (const UsageRow& other : usage_.rows) {
      if (cards_of_row(other) == state) units += static_cast<double>(std::max(other.capacity, other.used));
    }
    return std::min(1.0, static_cast<double>(cards) / std::max(units, 1.0));
  }

  void add_pieces(std::vector<Piece>& pieces, std::size_t index, double size, std::int64_t cards) const {
    const UsageRow& row = usage_.rows[index];
    const std::int64_t most = most_units_drawn_on_a_card * cards;
    // A shareable DRA device is one unit however many claims take parts of it.
    const bool by_unit = std::max(row.capacity, row.used) <= most && !(row.dra && row.unit.kind == UnitKind::shared);
    const auto add = [&](MapState state, std::int64_t units, double each, std::optional<std::size_t> holder) {
      const double all = std::min(each * static_cast<double>(units), static_cast<double>(cards));
      const auto count = by_unit ? std::min(units, most) : static_cast<std::int64_t>(std::ceil(all - rounding_slack));
      for (std::int64_t unit = 0; unit < count; ++unit) {
        Piece& piece = pieces.emplace_back(Piece{{state, all / static_cast<double>(count), index, holder}});
        const std::vector<std::string>* devices = holder ? &node_.holders[*holder].holder->devices : nullptr;
        if (devices != nullptr && !devices->empty())
          piece.card = card_named_by((*devices)[static_cast<std::size_t>(unit) % devices->size()]);
      }
    };
    std::int64_t unlisted = row.used;
    for (std::size_t i = 0; i < node_.holders.size(); ++i) {
      const Holder& holder = *node_.holders[i].holder;
      if (node_.holders[i].row != index || holder.units <= 0) continue;
      add(MapState::held, holder.units, holder.cards ? *holder.cards / static_cast<double>(holder.units) : size, i);
      unlisted -= std::min(unlisted, holder.units);
    }
    add(MapState::held, unlisted, size, std::nullopt);
    if (!by_unit) return;
    add(unheld_state(true), row.free, size, std::nullopt);
    add(MapState::stranded, row.capacity - row.used - row.free, size, std::nullopt);
  }

  // Those that are located go first, then the largest. A node's cards are mostly cut alike, so each size is spread.
  void add_cut_cards(MapState state) {
    const std::int64_t count = take(state, most_cards_with_parts);
    if (count == 0) return;
    std::vector<Piece> pieces;
    std::optional<std::size_t> with_room;
    for (std::size_t row = 0; row < usage_.rows.size(); ++row) {
      if (cards_of_row(usage_.rows[row]) != state) continue;
      add_pieces(pieces, row, unit_size(usage_.rows[row], state, count), count);
      if (usage_.rows[row].free > 0) with_room = row;
    }
    std::ranges::stable_sort(pieces, {}, [](const Piece& one) { return std::pair(one.card.empty(), -one.part.size); });
    std::vector<MapCard> cards(static_cast<std::size_t>(count), MapCard{.state = state});
    for (const Piece& piece : pieces) place(piece, cards);
    for (MapCard& card : cards) {
      std::ranges::stable_sort(card.parts, {}, &MapPart::state);
      if (state == MapState::shared && (with_room || !pieces.empty())) fill_up(card, with_room.has_value(), with_room);
      node_.cards.push_back(std::move(card));
    }
  }

  void place(const Piece& piece, std::vector<MapCard>& cards) const {
    auto card = piece.card.empty() ? cards.end() : std::ranges::find(cards, piece.card, &MapCard::id);
    if (!piece.card.empty() && card == cards.end()) {
      card = std::ranges::find(cards, std::string(), &MapCard::id);
      if (card != cards.end()) card->id = piece.card;
    }
    const auto overflows = [&](const MapCard& one) { return filled_part(one) + piece.part.size > 1 + rounding_slack; };
    const auto crowding = [&](const MapCard& one) {
      return std::tuple(overflows(one), std::ranges::count(one.parts, piece.part.row, &MapPart::row), filled_part(one));
    };
    if (card == cards.end()) card = std::ranges::min_element(cards, {}, crowding);
    // The slices that a DRA driver could still make exclude each other.
    const bool is_possible_only = piece.part.state != MapState::held && usage_.rows[*piece.part.row].dra;
    if (!is_possible_only || !overflows(*card)) card->parts.push_back(piece.part);
  }

  const NodeUsage& usage_;
  const GpuModel* model_;
  MapNode node_;
  std::array<std::int64_t, 6> left_;  // by state
};

}  // namespace

std::string_view to_string(MapState state) {
  return std::array{"held", "sliced", "shared", "free", "stranded", "unknown"}.at(static_cast<std::size_t>(state));
}

FleetMap fleet_map_of(const Usage& usage, const MigCatalog& catalog, Time as_of) {
  FleetMap map{.usage = &usage, .as_of = as_of};
  std::map<std::string_view, const GpuModel*> models;
  for (const ModelUsage& model : usage.models) models[model.product] = find_model(catalog, model.product);
  map.nodes.reserve(usage.nodes.size());
  for (const NodeUsage& node : usage.nodes) map.nodes.push_back(NodeMapper(node, models[node.product]).map());
  return map;
}

}  // namespace gpupool
