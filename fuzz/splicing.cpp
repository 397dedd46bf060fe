#include <nlohmann/json.hpp>
#include <random>

#include "doc/edit.hpp"
#include "target.hpp"

namespace gpupool::fuzz {
namespace {

void change_one_place(Json& json, std::minstd_rand& random) {
  if (!json.is_structured() || json.empty()) {
    json = random() % 2 == 0 ? Json("true") : Json{{"added", {1, "two\nlines"}}};
    return;
  }
  const auto child = std::next(json.begin(), static_cast<std::ptrdiff_t>(random() % json.size()));
  const auto choice = random() % 5;
  if (choice == 0) json.erase(child);
  if (choice == 1) change_one_place(json.is_array() ? json.emplace_back() : json["new"], random);
  if (choice > 1) change_one_place(*child, random);
}

}  // namespace

void try_input(const std::string& input) {
  const doc::Stream stream = doc::parse(input, "input");
  std::minstd_rand random(input.size());
  for (const doc::Piece& piece : doc::pieces_of(stream)) {
    if (!piece.document) continue;
    Json wanted = doc::to_json(piece.document);
    for (int change = 0; change < 3; ++change) change_one_place(wanted, random);
    const doc::Stream result = doc::parse(doc::edited(std::string(piece.text), wanted, {"input"}), "result");
    require(nlohmann::json(doc::to_json(result.root())) == nlohmann::json(wanted), "an edit gives what was wanted");
  }
}

}  // namespace gpupool::fuzz
