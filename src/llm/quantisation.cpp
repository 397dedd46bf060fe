#include "llm/quantisation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "llm/figures.hpp"

namespace gpupool::llm {
namespace {

constexpr Bytes grouped_4_bit = 0.5 + 2.5 / 128;  // a 16-bit scale and a zero point for each 128 weights
constexpr Bytes nvfp4 = 0.5 + 1.0 / 16;
constexpr Bytes mxfp4 = 0.5 + 1.0 / 32;
constexpr Bytes bitsandbytes_4_bit = 0.5 + 4.0 / 64;

struct Format {
  std::string_view names;
  Bytes bytes;
  bool is_gguf = false;  // quantises the embeddings too. Mixed ones are averages over a file.
};
constexpr Format formats[] = {
    {"fp8 int8 w8a8 w8a16 8bit fbgemm_fp8 w8a8_fp8 w8a8_int8 modelopt modelopt_fp8 experts_int8", 1},
    {"awq awq_marlin gptq gptq_marlin marlin moe_wna16 int4 w4a16 w4a8", grouped_4_bit},
    {"bitsandbytes bnb 4bit nf4", bitsandbytes_4_bit},
    {"nvfp4 fp4 modelopt_fp4", nvfp4},
    {"mxfp4", mxfp4},
    {"q2_k", 3.2 / 8, true},
    {"q3_k_s q3_k_m q3_k_l", 4.0 / 8, true},
    {"q4_0 q4_k_s iq4_xs iq4_nl", 4.6 / 8, true},
    {"q4_k_m q4_k q4_1 gguf", 4.9 / 8, true},
    {"q5_0 q5_k_s q5_k_m q5_1", 5.7 / 8, true},
    {"q6_k", 6.6 / 8, true},
    {"q8_0", 8.5 / 8, true}};

const Format* format_named(std::string_view name) {
  const auto* found = std::ranges::find_if(formats, [&](const Format& format) {
    return contains(fmt::format(" {} ", format.names), fmt::format(" {} ", name));
  });
  return found == std::end(formats) || name.empty() ? nullptr : found;
}

// The parts of a layer that a name, a glob or a regular expression stands for. One that names a single projection
// counts for the whole part if that is its last one, since the others are listed beside it.
std::vector<Weights Layer::*> parts_meant(std::string_view pattern) {
  const auto has = [&](std::string_view part) { return contains(pattern, part); };
  if (pattern == "Linear" || pattern == "*")
    return {&Layer::mixer, &Layer::mlp, &Layer::shared_experts, &Layer::experts};
  const bool last_projection = has("o_proj") || has("out_proj") || has("down") || has("w2");
  const bool one_module = has("proj") || has("norm") || has("gate") || has("router") || has("conv") || has("indexer") ||
                          has("w1") || has("w3") || has("bias") || has("A_log");
  if ((one_module && !last_projection) || has("vis") || has("mtp") || has("audio")) return {};
  if (has("shared_expert")) return {&Layer::shared_experts};
  if (has("experts")) return {&Layer::experts};
  if (has("attn") || has("attention") || has("mamba") || has("o_proj") || has("out_proj")) return {&Layer::mixer};
  if (has("down")) return {&Layer::mlp};
  if (has("mlp") || has("feed_forward")) return {&Layer::mlp, &Layer::shared_experts, &Layer::experts};
  return has("layers") && std::ranges::any_of(pattern, [](unsigned char c) { return std::isdigit(c) != 0; })
             ? parts_meant("*")
             : std::vector<Weights Layer::*>{};
}

void set_bytes(Model& model, std::string_view pattern, Bytes bytes) {
  if (contains(pattern, "lm_head")) model.head.bytes_each = bytes;
  std::optional<std::int64_t> only;
  if (const std::size_t layers = pattern.find("layers"); layers != pattern.npos) {
    std::string_view index = pattern.substr(layers + 6);
    index.remove_prefix(std::min(index.find_first_not_of("\\."), index.size()));
    only = parse_integer(index.substr(0, index.find_first_not_of("0123456789")));
  }
  const std::int64_t end =
      only ? std::min<std::int64_t>(*only, std::ssize(model.layers) - 1) + 1 : std::ssize(model.layers);
  for (const auto part : parts_meant(pattern)) {
    for (std::int64_t i = only.value_or(0); i < end; ++i)
      (model.layers[static_cast<std::size_t>(i)].*part).bytes_each = bytes;
  }
}

Bytes grouped_bytes(doc::Value bits, doc::Value group, double usual_group, Bytes scale, bool has_zero) {
  const double each = (bits ? checked_number(bits, 1, 16) : 4) / 8;
  const double size = group ? checked_number(group, -1, 1 << 20) : usual_group;
  return each + (size >= 1 ? (scale + (has_zero ? each : 0)) / size : 0);
}

std::optional<Bytes> uniform_bytes(const std::string& method, doc::Value config) {
  if (method == "awq" || method == "gptq" || method == "auto-round")
    return grouped_bytes(config["bits"] ? config["bits"] : config["w_bit"], config["group_size"], 128, 2, true);
  if (method == "bitsandbytes") {
    if (config["load_in_8bit"].boolean()) return 1;
    return config["bnb_4bit_use_double_quant"].boolean() ? 0.5 + 1.0 / 64 : bitsandbytes_4_bit;
  }
  if (method != "modelopt") return method == "fp8" || method == "fbgemm_fp8" ? std::optional(1.0) : std::nullopt;
  const std::string algorithm = lower_case(config["quant_algo"].view());
  if (contains(algorithm, "nvfp4")) return nvfp4;
  if (contains(algorithm, "awq")) return grouped_4_bit;
  return contains(algorithm, "fp8") ? std::optional(1.0) : std::nullopt;
}

}  // namespace

void apply_quantisation(Model& model, doc::Value config) {
  if (!config) return;
  const std::string method =
      lower_case(config["quant_method"].text(config["quant_algo"] ? "modelopt" : "unnamed")).substr(0, 40);
  model.quantisation = method;
  if (const std::vector<doc::Member> groups = config["config_groups"].members(); !groups.empty()) {
    for (const doc::Member& group : groups) {
      const doc::Value weights = group.value["weights"];
      if (!weights) continue;
      const Bytes bytes = grouped_bytes(weights["num_bits"], weights["group_size"], 0,
                                        weights["type"].view() == "float" ? 1 : 2, !weights["symmetric"].boolean(true));
      if (!group.value["targets"]) set_bytes(model, "Linear", bytes);
      for (const doc::Value target : group.value["targets"].items()) set_bytes(model, target.view(), bytes);
    }
  } else if (method == "mxfp4") {
    set_bytes(model, "experts", mxfp4);
  } else if (const auto bytes = uniform_bytes(method, config)) {
    set_bytes(model, "Linear", *bytes);
  } else if (method != "compressed-tensors") {
    model.unknown = fmt::format("its quantisation '{}' is not known", method);
    return;
  }
  for (const char* key :
       {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules", "llm_int8_skip_modules"}) {
    for (const doc::Value pattern : config[key].items()) set_bytes(model, pattern.view(), 0);
  }
  // GPTQModel marks what it left alone with "-:".
  if (config["dynamic"].type() == doc::Value::Type::map) {
    for (const doc::Member& rule : config["dynamic"].members()) {
      if (rule.key.starts_with("-:")) set_bytes(model, rule.key.substr(2), 0);
    }
  }
  if (const std::vector<doc::Value> block = config["weight_block_size"].items(); !block.empty())
    model.weight_block = static_cast<std::int64_t>(checked_number(block[0], 1, 1 << 16));
  model.has_fp8_cache = method == "modelopt" && (config["kv_cache_scheme"] || config["kv_cache_quant_algo"]);
}

std::optional<Bytes> bytes_in_format(std::string_view format) {
  const Format* found = format_named(format);
  return found == nullptr ? std::nullopt : std::optional(found->bytes);
}

bool is_gguf_format(std::string_view format) {
  const Format* found = format_named(format);
  return found != nullptr && found->is_gguf;
}

void quantise(Model& model, std::string_view format) {
  const Format* found = format_named(format);
  if (found == nullptr || !model.quantisation.empty()) return;
  model.quantisation = format;
  set_bytes(model, format == "mxfp4" || format == "experts_int8" ? "experts" : "Linear", found->bytes);
  if (found->is_gguf) model.embedding.bytes_each = model.head.bytes_each = found->bytes;
}

}  // namespace gpupool::llm
