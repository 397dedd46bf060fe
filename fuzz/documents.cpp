#include <nlohmann/json.hpp>

#include "doc/json.hpp"
#include "doc/parts.hpp"
#include "target.hpp"

namespace gpupool::fuzz {

void try_input(const std::string& input) {
  refusing_clearly([&] {
    const doc::PartVisitor visitor{.items = [](doc::Value, doc::Value items) { (void)doc::to_json(items); },
                                   .document = [](doc::Value rest) { (void)doc::to_json(rest); }};
    doc::read_in_parts(doc::memory_source(input), "input", visitor, {.whole_json = 0, .whole_yaml = 0, .batch = 16});
  });
  const doc::Stream stream = doc::parse(input, "input");
  for (const doc::Value document : stream.documents) {
    const Json json = doc::to_json(document);
    Json again;
    refusing_clearly([&] { again = doc::to_json(doc::parse(doc::yaml_text(json), "written").root()); });
    require(again == json, "YAML that we write reads back the same");
  }
}

}  // namespace gpupool::fuzz
