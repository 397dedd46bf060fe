#include "cli/offers.hpp"

#include <algorithm>
#include <map>

#include "ask/usage.hpp"
#include "base/text.hpp"
#include "cluster/node_price.hpp"
#include "llm/quantisation.hpp"

namespace gpupool::cli {

Engine usual_engine(const llm::Model& model) {
  const bool is_gguf = model.basis == llm::Model::Basis::gguf || llm::is_gguf_format(model.quantisation);
  const bool is_tagged = !contains(model.name, "/") && contains(model.name, ":");
  return is_tagged ? Engine::ollama : is_gguf ? Engine::llama_cpp : Engine::vllm;
}

llm::Load load_to_size(const Arguments& arguments) {
  return {.context = arguments.has("context-length") ? arguments.integer("context-length", 1, 1 << 30) : 0,
          .requests = arguments.integer("concurrency", 1, 1 << 20)};
}

std::vector<llm::Offer> catalog_offers(const MigCatalog& catalog, const PriceList& prices) {
  std::vector<llm::Offer> offers;
  for (const llm::CardModel& card : llm::card_models(catalog)) {
    std::optional<double> hourly = hourly_price(prices, {.model = card.id, .cards = 1});
    for (const std::string& product : card.products) {
      if (!hourly) hourly = hourly_price(prices, {.model = product, .cards = 1});
    }
    if (card.listed || hourly) offers.push_back({.card = card, .hourly = hourly});
  }
  return offers;
}

std::vector<llm::Offer> cluster_offers(const Snapshot& cluster, const MigCatalog& catalog, const PriceList& prices) {
  std::map<std::pair<std::string, Mebibytes>, llm::Offer> by_card;
  for (const NodeUsage& use : usage_of(cluster, catalog).nodes) {
    if (!use.reached_from.empty()) continue;
    const Node& node = *find_node(cluster, use.name);
    const Cards cards = cards_of(node, catalog);
    const auto memory = cards.memory ? cards.memory : llm::memory_of_product(cards.product, catalog);
    if (!memory) continue;
    llm::Offer& offer = by_card[{cards.product, *memory}];
    if (!offer.stock)
      offer = {.card = {.id = cards.product, .memory = *memory, .mig = cards.model}, .stock = llm::Stock{}};
    const std::int64_t count = cards.count.value_or(use.cards.total());
    offer.stock->cards.push_back(count);
    offer.stock->free_cards.push_back(use.cards.free);
    for (const UsageRow& row : use.rows) {
      if (row.unit.kind == UnitKind::mig && use.takes_pods) offer.stock->free_slices[row.unit.profile] += row.free;
    }
    const auto hourly = node_price(prices, node, cards.product, count);
    if (!hourly || count == 0) continue;
    const double each = *hourly / static_cast<double>(count);
    offer.hourly = std::min(offer.hourly.value_or(each), each);
  }
  std::vector<llm::Offer> offers;
  offers.reserve(by_card.size());
  for (auto& entry : by_card) offers.push_back(std::move(entry.second));
  return offers;
}

}  // namespace gpupool::cli
