#include "model/server.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "base/text.hpp"

namespace gpupool {
namespace {

enum class FlagValue {
  name,
  ranks,
  count,
  length,  // a count, or -1 and "auto" for as much as fits
  layers,  // a count or zero, "auto" or "all"
  fraction,
  number,
  word,
  on_off,
  present,  // its value is never kept
};

struct KnownFlag {
  Engine engine;
  LlmFlag setting;
  FlagValue value;
  std::string_view spellings;  // the first is the one that we write
};

constexpr KnownFlag known_flags[] = {
    {Engine::vllm, LlmFlag::model, FlagValue::name, "--model --model-id"},
    {Engine::vllm, LlmFlag::tensor_ranks, FlagValue::ranks, "--tensor-parallel-size -tp"},
    {Engine::vllm, LlmFlag::pipeline_ranks, FlagValue::ranks, "--pipeline-parallel-size -pp"},
    {Engine::vllm, LlmFlag::data_ranks, FlagValue::ranks, "--data-parallel-size -dp"},
    {Engine::vllm, LlmFlag::local_data_ranks, FlagValue::layers, "--data-parallel-size-local -dpl"},
    {Engine::vllm, LlmFlag::context_ranks, FlagValue::ranks, "--decode-context-parallel-size -dcp"},
    {Engine::vllm, LlmFlag::expert_parallel, FlagValue::on_off, "--enable-expert-parallel -ep"},
    {Engine::vllm, LlmFlag::nodes, FlagValue::ranks, "--nnodes"},
    {Engine::vllm, LlmFlag::executor, FlagValue::word, "--distributed-executor-backend --data-parallel-backend"},
    {Engine::vllm, LlmFlag::fraction, FlagValue::fraction, "--gpu-memory-utilization"},
    {Engine::vllm, LlmFlag::cache_bytes, FlagValue::count, "--kv-cache-memory-bytes"},
    {Engine::vllm, LlmFlag::cache_blocks, FlagValue::count, "--num-gpu-blocks-override"},
    {Engine::vllm, LlmFlag::block_tokens, FlagValue::ranks, "--block-size"},
    {Engine::vllm, LlmFlag::context, FlagValue::length, "--max-model-len --max-length"},
    {Engine::vllm, LlmFlag::any_length, FlagValue::present,
     "--hf-overrides --rope-scaling VLLM_ALLOW_LONG_MAX_MODEL_LEN"},
    {Engine::vllm, LlmFlag::sequences, FlagValue::count, "--max-num-seqs"},
    {Engine::vllm, LlmFlag::batch_tokens, FlagValue::count, "--max-num-batched-tokens"},
    {Engine::vllm, LlmFlag::chunked_prefill, FlagValue::on_off, "--enable-chunked-prefill"},
    {Engine::vllm, LlmFlag::prefix_caching, FlagValue::on_off, "--enable-prefix-caching"},
    {Engine::vllm, LlmFlag::dtype, FlagValue::word, "--dtype"},
    {Engine::vllm, LlmFlag::quantization, FlagValue::word, "--quantization -q"},
    {Engine::vllm, LlmFlag::cache_type, FlagValue::word, "--kv-cache-dtype"},
    {Engine::vllm, LlmFlag::uniform_cache, FlagValue::on_off, "--disable-hybrid-kv-cache-manager"},
    {Engine::vllm, LlmFlag::eager, FlagValue::on_off, "--enforce-eager"},
    {Engine::vllm, LlmFlag::v1_engine, FlagValue::on_off, "VLLM_USE_V1"},
    {Engine::vllm, LlmFlag::text_only, FlagValue::on_off, "--language-model-only"},
    {Engine::vllm, LlmFlag::offloaded_gibibytes, FlagValue::number, "--cpu-offload-gb"},
    {Engine::vllm, LlmFlag::add_ons, FlagValue::present, "--speculative-config --speculative-model --enable-lora"},
    {Engine::vllm, LlmFlag::other_flags, FlagValue::present, "--config"},

    {Engine::sglang, LlmFlag::model, FlagValue::name, "--model-path --model"},
    {Engine::sglang, LlmFlag::tensor_ranks, FlagValue::ranks, "--tp-size --tp --tensor-parallel-size"},
    {Engine::sglang, LlmFlag::pipeline_ranks, FlagValue::ranks, "--pp-size --pp --pipeline-parallel-size"},
    {Engine::sglang, LlmFlag::data_ranks, FlagValue::ranks, "--dp-size --dp --data-parallel-size"},
    {Engine::sglang, LlmFlag::expert_parallel, FlagValue::present,
     "--ep-size --ep --expert-parallel-size --enable-ep-moe --enable-deepep-moe --moe-a2a-backend"},
    {Engine::sglang, LlmFlag::data_parallel_attention, FlagValue::on_off, "--enable-dp-attention"},
    {Engine::sglang, LlmFlag::nodes, FlagValue::ranks, "--nnodes"},
    {Engine::sglang, LlmFlag::fraction, FlagValue::fraction, "--mem-fraction-static"},
    {Engine::sglang, LlmFlag::cache_tokens, FlagValue::count, "--max-total-tokens"},
    {Engine::sglang, LlmFlag::context, FlagValue::count, "--context-length"},
    {Engine::sglang, LlmFlag::any_length, FlagValue::present,
     "--json-model-override-args SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN"},
    {Engine::sglang, LlmFlag::sequences, FlagValue::count, "--max-running-requests"},
    {Engine::sglang, LlmFlag::batch_tokens, FlagValue::length, "--chunked-prefill-size"},
    {Engine::sglang, LlmFlag::graph_batch, FlagValue::count, "--cuda-graph-max-bs"},
    {Engine::sglang, LlmFlag::dtype, FlagValue::word, "--dtype"},
    {Engine::sglang, LlmFlag::quantization, FlagValue::word, "--quantization"},
    {Engine::sglang, LlmFlag::cache_type, FlagValue::word, "--kv-cache-dtype"},
    {Engine::sglang, LlmFlag::eager, FlagValue::on_off, "--disable-cuda-graph"},
    {Engine::sglang, LlmFlag::offloaded_gibibytes, FlagValue::number, "--cpu-offload-gb"},
    {Engine::sglang, LlmFlag::add_ons, FlagValue::present, "--speculative-algorithm --lora-paths --enable-lora"},
    {Engine::sglang, LlmFlag::other_flags, FlagValue::present, "--config"},

    {Engine::llama_cpp, LlmFlag::model, FlagValue::name,
     "--model -m --hf-repo -hf -hfr --hf-file -hff LLAMA_ARG_MODEL LLAMA_ARG_HF_REPO"},
    {Engine::llama_cpp, LlmFlag::context, FlagValue::layers, "--ctx-size -c LLAMA_ARG_CTX_SIZE"},
    {Engine::llama_cpp, LlmFlag::sequences, FlagValue::length, "--parallel -np LLAMA_ARG_N_PARALLEL"},
    {Engine::llama_cpp, LlmFlag::batch_tokens, FlagValue::count, "--ubatch-size -ub LLAMA_ARG_UBATCH"},
    {Engine::llama_cpp, LlmFlag::cache_type, FlagValue::word, "--cache-type-k -ctk LLAMA_ARG_CACHE_TYPE_K"},
    {Engine::llama_cpp, LlmFlag::value_cache_type, FlagValue::word, "--cache-type-v -ctv LLAMA_ARG_CACHE_TYPE_V"},
    {Engine::llama_cpp, LlmFlag::uniform_cache, FlagValue::on_off, "--swa-full LLAMA_ARG_SWA_FULL"},
    {Engine::llama_cpp, LlmFlag::unified_cache, FlagValue::on_off, "--kv-unified -kvu"},
    {Engine::llama_cpp, LlmFlag::cache_in_host, FlagValue::on_off, "--no-kv-offload -nkvo"},
    {Engine::llama_cpp, LlmFlag::gpu_layers, FlagValue::layers,
     "--n-gpu-layers --gpu-layers -ngl LLAMA_ARG_N_GPU_LAYERS"},
    {Engine::llama_cpp, LlmFlag::host_experts, FlagValue::on_off, "--cpu-moe -cmoe LLAMA_ARG_CPU_MOE"},
    {Engine::llama_cpp, LlmFlag::host_expert_layers, FlagValue::layers, "--n-cpu-moe -ncmoe LLAMA_ARG_N_CPU_MOE"},
    {Engine::llama_cpp, LlmFlag::flash_attention, FlagValue::on_off, "--flash-attn -fa LLAMA_ARG_FLASH_ATTN"},
    {Engine::llama_cpp, LlmFlag::fit, FlagValue::on_off, "--fit -fit LLAMA_ARG_FIT"},
    {Engine::llama_cpp, LlmFlag::add_ons, FlagValue::present, "--model-draft -md --mmproj --lora"},
    {Engine::llama_cpp, LlmFlag::other_flags, FlagValue::present, "--override-tensor -ot --rpc"},

    {Engine::ollama, LlmFlag::model, FlagValue::name, "--model"},
    {Engine::ollama, LlmFlag::context, FlagValue::count, "OLLAMA_CONTEXT_LENGTH"},
    {Engine::ollama, LlmFlag::sequences, FlagValue::count, "OLLAMA_NUM_PARALLEL"},
    {Engine::ollama, LlmFlag::cache_type, FlagValue::word, "OLLAMA_KV_CACHE_TYPE"},
    {Engine::ollama, LlmFlag::flash_attention, FlagValue::on_off, "OLLAMA_FLASH_ATTENTION"},
    {Engine::ollama, LlmFlag::other_flags, FlagValue::present, "--config"},
};

constexpr std::string_view known_flag_words =
    "auto half float16 bfloat16 float float32 fp8 fp8_e4m3 fp8_e5m2 fp8_inc fp8_ds_mla bf16 f16 f32 q8_0 q5_1 q5_0 "
    "q4_1 "
    "q4_0 iq4_nl awq awq_marlin gptq gptq_marlin marlin moe_wna16 bitsandbytes compressed-tensors fbgemm_fp8 w8a8_fp8 "
    "w8a8_int8 experts_int8 modelopt modelopt_fp8 modelopt_fp4 mxfp4 gguf none ray mp uni external_launcher";

constexpr std::string_view unread_value = "?";

bool is_among(std::string_view word, std::string_view blank_separated) {
  for (std::size_t at = blank_separated.find(word); at != std::string_view::npos && !word.empty();
       at = blank_separated.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || blank_separated[at - 1] == ' ') && (end == blank_separated.size() || blank_separated[end] == ' '))
      return !contains(word, " ");
  }
  return false;
}

std::string_view first_spelling(const KnownFlag& flag) { return flag.spellings.substr(0, flag.spellings.find(' ')); }

const KnownFlag* flag_for(Engine engine, LlmFlag setting) {
  const auto* found = std::ranges::find_if(
      known_flags, [&](const KnownFlag& flag) { return flag.engine == engine && flag.setting == setting; });
  return found == std::end(known_flags) ? nullptr : found;
}

const KnownFlag* flag_spelled_as(Engine engine, std::string_view typed) {
  std::string name(typed);
  if (name.starts_with('-')) std::ranges::replace(name, '_', '-');
  // Python's argparse takes the start of a flag for the flag. A short start may be a flag that we do not list.
  constexpr std::size_t least_start = 14;
  const KnownFlag* begun = nullptr;
  for (const KnownFlag& flag : known_flags) {
    if (flag.engine != engine) continue;
    if (is_among(name, flag.spellings)) return &flag;
    if (begun == nullptr && takes_a_fraction(engine) && name.size() >= least_start &&
        first_spelling(flag).starts_with(name))
      begun = &flag;
  }
  return begun;
}

std::optional<double> plain_number(std::string_view text) {
  const bool plain = text.size() <= 20 && text.find_first_not_of("0123456789.") == text.npos;
  return plain ? parse_number(text) : std::nullopt;
}

// vLLM reads 32k as 32,000 and 32K as 32,768.
std::optional<std::int64_t> scaled_count(std::string_view text) {
  const std::size_t unit = text.empty() ? text.npos : std::string_view("kmgKMG").find(text.back());
  const auto value = plain_number(unit == text.npos ? text : text.substr(0, text.size() - 1));
  if (!value) return std::nullopt;
  const double scaled =
      unit == text.npos ? *value : *value * std::pow(unit < 3 ? 1000.0 : 1024.0, static_cast<double>(unit % 3 + 1));
  if (scaled > 1e13 || (unit == text.npos && scaled != std::floor(scaled))) return std::nullopt;
  return static_cast<std::int64_t>(scaled);
}

std::optional<bool> switch_value(std::string_view text) {
  const std::string word = lower_case(text);
  if (is_among(word, "true on 1 yes enabled auto")) return true;
  return is_among(word, "false off 0 no disabled") ? std::optional(false) : std::nullopt;
}

// A URL can carry a password or a signature, and its path is all that names the model.
std::string model_name_in(std::string_view text) {
  text = text.substr(0, text.find_first_of("?#"));
  if (const std::size_t scheme = text.rfind("://"); scheme != text.npos) {
    text.remove_prefix(scheme + 3);
    if (contains(text, "@")) text.remove_prefix(text.rfind('@') + 1);
  }
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || contains("/._-:+~", std::string(1, c)); };
  return std::string(!text.empty() && text.size() <= 256 && std::ranges::all_of(text, is_plain) ? text : unread_value);
}

std::string kept_value(FlagValue kind, std::string_view text) {
  constexpr std::int64_t most_ranks = 4096;
  const auto count = scaled_count(text);
  const auto number = plain_number(text);
  std::string word = lower_case(text);
  switch (kind) {
    case FlagValue::name:
      return model_name_in(text);
    case FlagValue::ranks:
      if (count >= 1 && count <= most_ranks) return std::to_string(*count);
      break;
    case FlagValue::layers:
      if (count == 0 || word == "all") return count == 0 ? "0" : "9999";
      [[fallthrough]];
    case FlagValue::length:
      if (word == "-1" || word == "auto") return "-1";
      [[fallthrough]];
    case FlagValue::count:
      if (count >= 1) return std::to_string(*count);
      break;
    case FlagValue::fraction:
      if (number > 0 && number <= 1) return word;
      break;
    case FlagValue::number:
      if (number && *number < 1e6) return word;
      break;
    case FlagValue::word:
      if (is_among(word, known_flag_words)) return word;
      break;
    case FlagValue::on_off:
      if (const auto on = switch_value(text)) return *on ? "true" : "false";
      break;
    case FlagValue::present:
      return "true";
  }
  return std::string(unread_value);
}

// Of the flags that do not bear on memory, those whose names show that they take one.
bool takes_a_value(std::string_view flag) {
  const std::string_view last = flag.substr(flag.find_last_of("-_") + 1);
  return flag.starts_with("--") &&
         is_among(last, "key token port host addr address name dir path rank template parser level");
}

bool is_flag_word(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && std::isdigit(static_cast<unsigned char>(word[1])) == 0;
}

}  // namespace

std::string_view to_string(Engine engine) {
  constexpr std::string_view names[] = {"vllm", "sglang", "llama.cpp", "ollama"};
  return names[static_cast<int>(engine)];
}

std::string_view engine_title(Engine engine) {
  constexpr std::string_view names[] = {"vLLM", "SGLang", "llama.cpp", "Ollama"};
  return names[static_cast<int>(engine)];
}

std::optional<Engine> engine_named(std::string_view name) {
  for (const Engine engine : {Engine::vllm, Engine::sglang, Engine::llama_cpp, Engine::ollama}) {
    if (lower_case(name) == to_string(engine)) return engine;
  }
  return std::nullopt;
}

std::string_view LlmServer::word(LlmFlag setting) const {
  const auto found = settings.find(setting);
  return found == settings.end() || found->second == unread_value ? std::string_view() : found->second;
}

std::optional<double> LlmServer::number(LlmFlag setting) const { return plain_number(word(setting)); }

std::int64_t LlmServer::count(LlmFlag setting, std::int64_t fallback) const {
  return parse_integer(word(setting)).value_or(fallback);
}

bool LlmServer::is_on(LlmFlag setting, bool fallback) const { return switch_value(word(setting)).value_or(fallback); }

bool LlmServer::is_partial() const {
  return has(LlmFlag::other_flags) || std::ranges::any_of(settings, [](const auto& setting) {
           return setting.first != LlmFlag::model && setting.first != LlmFlag::nodes && setting.second == unread_value;
         });
}

std::int64_t ranks_of(const LlmServer& server) {
  // SGLang's data-parallel attention groups the tensor ranks, and adds none.
  const std::int64_t copies = server.is_on(LlmFlag::data_parallel_attention) ? 1 : server.count(LlmFlag::data_ranks, 1);
  return server.count(LlmFlag::tensor_ranks, 1) * server.count(LlmFlag::pipeline_ranks, 1) * copies;
}

bool names_other_hosts(const LlmServer& server) {
  const std::string_view executor = server.word(LlmFlag::executor);
  return (server.has(LlmFlag::nodes) && server.count(LlmFlag::nodes, 2) > 1) || server.has(LlmFlag::local_data_ranks) ||
         executor == "ray" || executor == "external_launcher";
}

bool takes_a_fraction(Engine engine) { return engine == Engine::vllm || engine == Engine::sglang; }

std::string_view flag_name(Engine engine, LlmFlag setting) {
  const KnownFlag* flag = flag_for(engine, setting);
  return flag == nullptr ? std::string_view() : first_spelling(*flag);
}

std::optional<LlmFlag> setting_of(Engine engine, std::string_view flag) {
  const KnownFlag* known = flag_spelled_as(engine, flag);
  return known == nullptr ? std::nullopt : std::optional(known->setting);
}

void add_flags(LlmServer& server, const std::vector<std::string>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::size_t equals = word.find('=');
    // --speculative-config.model=NAME sets one key of a flag that takes JSON.
    const std::string name = word.substr(0, std::min(equals, word.find('.')));
    const bool next_is_value = equals == word.npos && i + 1 < words.size() && !is_flag_word(words[i + 1]);
    const KnownFlag* flag = is_flag_word(word) || equals != word.npos ? flag_spelled_as(server.engine, name) : nullptr;
    const bool negated = flag == nullptr && (name.starts_with("--no-") || name.starts_with("--no_"));
    if (negated) flag = flag_spelled_as(server.engine, "--" + name.substr(5));
    if (flag == nullptr || (negated && flag->value != FlagValue::on_off)) {
      if (contains(name, "$")) server.settings[LlmFlag::other_flags] = "true";
      // What follows another flag may be its value, or a variable that holds more flags.
      if (next_is_value && takes_a_value(name)) ++i;
      continue;
    }
    std::string value = equals == word.npos ? "" : word.substr(equals + 1);
    if (flag->value == FlagValue::on_off && equals == word.npos) {
      value = negated ? "false" : next_is_value && switch_value(words[i + 1]) ? words[++i] : "true";
    } else if (next_is_value) {
      value = words[++i];
    }
    const bool turned_off = flag->value == FlagValue::present && !is_flag_word(word) && switch_value(value) == false;
    if (!turned_off) server.settings[flag->setting] = kept_value(flag->value, value);
  }
}

std::vector<std::string> flags_of(const LlmServer& server) {
  std::vector<std::string> words;
  for (const auto& [setting, value] : server.settings) {
    const KnownFlag* flag = flag_for(server.engine, setting);
    if (flag == nullptr) continue;
    const std::string name(first_spelling(*flag));
    const bool bare = flag->value == FlagValue::on_off && value == "true" && name.starts_with('-');
    words.push_back(bare ? name : name + "=" + (flag->value == FlagValue::present ? std::string(unread_value) : value));
  }
  return words;
}

}  // namespace gpupool
