#include "report/size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/hub.hpp"
#include "cli/inputs.hpp"
#include "cli/models.hpp"
#include "cli/offers.hpp"
#include "cli/prices.hpp"
#include "llm/names.hpp"

namespace gpupool::cli {
namespace {

llm::Model model_to_size(const Arguments& arguments) {
  if (arguments.operands.empty() || arguments.operands[0].empty() || arguments.operands[0].starts_with('-')) {
    throw bad_input({}, "no model was given",
                    "Give a folder with a config.json, a .gguf file, or a name such as Qwen/Qwen3-8B. --list shows the "
                    "built-in names.");
  }
  const std::string& name = arguments.operands[0];
  if (arguments.has("hub")) return model_from_hub(name);
  if (auto model = model_at(name)) return std::move(*model);
  // A mistyped path must not be taken for a name.
  const bool is_path =
      name.starts_with('/') || name.starts_with('.') || name.ends_with(".gguf") || name.ends_with(".json");
  if (auto model = is_path ? stored_model(arguments, name) : std::nullopt) return std::move(*model);
  if (is_path) throw bad_input({name}, "there is no such file or folder", "Check the path.");
  const llm::ModelFinder find = model_finder(arguments);
  if (const llm::Model* model = find(name)) return *model;
  throw bad_input(
      {}, fmt::format("the model '{}' was not found", name),
      std::string(trim(suggestion(name, llm::built_in_names()) +
                       " Give its folder or GGUF file, or use --models or --hub. --list shows the built-in names.")));
}

LlmServer server_to_size(const Arguments& arguments, const llm::Model& model) {
  LlmServer server{.engine = engine_named(arguments.text("engine")).value_or(usual_engine(model)),
                   .version = arguments.text("engine-version")};
  if (server.version != "latest" && !llm::version_number(server.version)) {
    throw bad_input({}, fmt::format("--engine-version: '{}' is not a version", server.version),
                    "Give one such as 0.11.0, or llama.cpp's build as b9222.");
  }
  const std::vector<std::string> flags(arguments.operands.begin() + 1, arguments.operands.end());
  if (!flags.empty() && !flags[0].starts_with('-') && !contains(flags[0], "="))
    throw bad_input({}, fmt::format("'{}' follows the model", flags[0]),
                    "Give one model, and the server's flags after '--'.");
  add_flags(server, flags);
  server.settings.erase(LlmFlag::model);
  for (const auto& setting : server.settings) {
    if (!server.word(setting.first).empty()) continue;
    throw bad_input({},
                    fmt::format("{} has no value, or one that is not known for {}",
                                flag_name(server.engine, setting.first), engine_title(server.engine)),
                    "Counts are whole and above zero, and a fraction is above 0 and at most 1.");
  }
  return server;
}

std::optional<llm::Card> card_to_size(const Arguments& arguments, const MigCatalog& catalog) {
  if (!arguments.has("gpu") && !arguments.has("card-memory")) return std::nullopt;
  llm::Card card;
  if (arguments.has("card-memory")) {
    const auto memory = parse_memory(arguments.text("card-memory"));
    if (!memory || memory->value <= 0 || memory->value > std::int64_t{1} << 24) {
      throw bad_input({}, fmt::format("--card-memory: '{}' cannot be used", arguments.text("card-memory")),
                      "Give a size with its unit, such as 80Gi.");
    }
    const std::string name = arguments.has("gpu") ? arguments.text("gpu") : "a card of " + to_string(*memory);
    card = {.name = name,
            .total = static_cast<double>(memory->value) * llm::mebibyte,
            .is_slice = nominal_size(name.substr(name.find_last_of("/- ") + 1)).value > 0};
  } else {
    card = llm::card_named(arguments.text("gpu"), catalog);
  }
  card.count = arguments.integer("gpus", 1, 1024);
  return card;
}

int run_size(const Arguments& arguments) {
  if (arguments.has("list")) {
    print(join(llm::built_in_names(), "\n") + "\n");
    return 0;
  }
  llm::Model model = model_to_size(arguments);
  LlmServer server = server_to_size(arguments, model);
  const std::int64_t gpus = arguments.integer("gpus", 1, 1024);
  if (gpus > 1 && takes_a_fraction(server.engine) && ranks_of(server) == 1)
    server.settings[LlmFlag::tensor_ranks] = std::to_string(gpus);
  const llm::Load load = load_to_size(arguments);
  const MigCatalog catalog = load_catalog(arguments);
  const PriceList prices = load_prices(arguments);

  llm::Sizing sizing;
  if (const auto card = card_to_size(arguments, catalog)) {
    sizing = llm::size_on_card(std::move(model), server, load, *card);
  } else {
    // A kubeconfig that happens to be there must not change the answer, nor make it wait for a server.
    const bool in_cluster = is_offline(arguments) || arguments.has("live") || arguments.has("kubeconfig") ||
                            arguments.has("context") || arguments.has("server");
    sizing = llm::size_among(std::move(model), server, load,
                             in_cluster ? cluster_offers(load_cluster(arguments, Reading::usage), catalog, prices)
                                        : catalog_offers(catalog, prices));
    sizing.currency = prices.currency;
  }
  if (wants_document(arguments)) {
    print_document(report::size_json(sizing), arguments);
  } else {
    print_page(report::size_page(sizing, screen_for(arguments)), arguments);
  }
  return sizing.starts == llm::Starts::yes
             ? 0
             : static_cast<int>(sizing.starts == llm::Starts::no ? ErrorKind::refused : ErrorKind::environment);
}

}  // namespace

Command size_command() {
  const Flags own{
      {.name = "gpu", .help = "A card or a slice, such as l4, a100-80gb or h100/3g.40gb", .value = "NAME"},
      {.name = "card-memory", .help = "Its total as CUDA reports it; --gpu may then be any text", .value = "SIZE"},
      {.name = "gpus", .help = "Spread the model over this many", .value = "N", .fallback = "1"},
      {.name = "engine",
       .help = "The server; llama.cpp for GGUF, and vllm otherwise, unless given",
       .value = "NAME",
       .choices = {"vllm", "sglang", "llama.cpp", "ollama"}},
      {.name = "engine-version",
       .help = "Its version, which sets its defaults",
       .value = "VERSION",
       .fallback = "latest"},
      {.name = "context-length",
       .help = "The tokens of one request; as the server's flags have it unless given",
       .value = "N"},
      {.name = "concurrency", .help = "How many such requests the cache must hold", .value = "N", .fallback = "1"},
      {.name = "live", .help = "List the options of the current cluster, in place of the catalog's"},
      {.name = "hub", .help = "Fetch the model's metadata from Hugging Face (HF_ENDPOINT, HF_TOKEN)"},
      {.name = "list", .help = "Print the names of the built-in models"}};
  return {
      .name = "size",
      .summary = "Work out the slice or the cards that an LLM server needs",
      .description =
          "MODEL is a folder with a config.json, a .gguf file, or a name. With a card, says whether the server starts "
          "there: exit 0 for yes, 1 for no and 3 for unknown. Without one, lists the smallest way on each GPU model "
          "of the catalog, or of a cluster that a flag names. Never reads weights.",
      .examples = {"size meta-llama/Llama-3.1-8B-Instruct --gpu l4 -- --max-model-len 8192",
                   "size Qwen/Qwen3-32B --context-length 16384 --concurrency 8 --demo",
                   "size model.gguf --gpu rtx-4090 -- -c 32768 -ngl 99"},
      .flags = own + model_flags() + catalog_flags() + price_flags() + cluster_flags() + output_flags(),
      .operands = "MODEL [-- SERVER FLAGS...]",
      .run = run_size};
}

}  // namespace gpupool::cli
