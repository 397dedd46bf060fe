#pragma once

#include <vector>

#include "cli/command.hpp"
#include "llm/sizing.hpp"
#include "model/prices.hpp"
#include "model/snapshot.hpp"

namespace gpupool::cli {

// The server that is taken for a model when none is named.
[[nodiscard]] Engine usual_engine(const llm::Model& model);
// --context-length and --concurrency.
[[nodiscard]] llm::Load load_to_size(const Arguments& arguments);

// Both point into the catalog.

// Its GPU models, and the common cards that have no MIG.
[[nodiscard]] std::vector<llm::Offer> catalog_offers(const MigCatalog& catalog, const PriceList& prices);
// Each GPU model that the cluster has, with what is free of it. Nodes whose card memory is not known are left out.
[[nodiscard]] std::vector<llm::Offer> cluster_offers(const Snapshot& cluster, const MigCatalog& catalog,
                                                     const PriceList& prices);

}  // namespace gpupool::cli
