#pragma once

#include <string>
#include <vector>

#include "model/catalog.hpp"
#include "model/layout.hpp"
#include "report/table.hpp"

namespace gpupool::report {

// One line that shows a card's slices where the driver can place them, each as wide as its share of the memory.
[[nodiscard]] std::string card_drawing(const CardLayout& card, const GpuModel* model, const Screen& screen);

// Each node with its cards drawn. Nodes that are cut alike are shown together.
[[nodiscard]] std::string layouts_text(const std::vector<NodeLayout>& layouts, const MigCatalog& catalog,
                                       const Screen& screen);

// A row for each card.
[[nodiscard]] Table layouts_table(const std::vector<NodeLayout>& layouts);

// "4 × 1g.10gb, 1 × 3g.40gb", or "whole".
[[nodiscard]] std::string card_words(const CardLayout& card);

}  // namespace gpupool::report
