#include "objects/kept.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/demand.hpp"
#include "model/names.hpp"

namespace gpupool::objects {
namespace {

constexpr std::string_view sizing_images[] = {"vllm",       "sglang",     "text-generation-inference", "jax",
                                              "tensorflow", "tf-serving", "huggingfaceserver",         "/nim/"};
constexpr std::string_view sizing_programs[] = {"vllm", "sglang", "text-generation-launcher",
                                                "tensorflow_model_server"};
constexpr std::string_view sizing_flags[] = {"--gpu-memory-utilization", "--kv-cache-memory-bytes",
                                             "--mem-fraction-static", "--cuda-memory-fraction",
                                             "--per-process-gpu-memory-fraction"};
constexpr std::string_view sizing_variables[] = {"XLA_PYTHON_CLIENT_PREALLOCATE", "XLA_PYTHON_CLIENT_MEM_FRACTION",
                                                 "XLA_PYTHON_CLIENT_ALLOCATOR",   "XLA_CLIENT_MEM_FRACTION",
                                                 "TF_FORCE_GPU_ALLOW_GROWTH",     "CUDA_MEMORY_FRACTION"};

bool is_listed(std::span<const std::string_view> list, std::string_view name) {
  return std::ranges::find(list, name) != list.end();
}

std::string harmless_value(std::string_view value) {
  constexpr std::size_t longest = 16;
  constexpr std::string_view switches[] = {"true", "false", "platform", "default", "bfc", "cuda_async"};
  const bool harmless = value.size() <= longest && (parse_quantity(value) || is_listed(switches, lower_case(value)));
  return std::string(harmless ? value : "?");
}

std::vector<std::string_view> shell_tokens(const std::vector<std::string_view>& words) {
  constexpr std::string_view separators = " \t\r\n\\\"';&|";
  std::vector<std::string_view> tokens;
  for (std::string_view word : words) {
    while (!word.empty()) {
      const std::string_view token = word.substr(0, word.find_first_of(separators));
      if (!token.empty()) tokens.push_back(token);
      word.remove_prefix(std::min(token.size() + 1, word.size()));
    }
  }
  return tokens;
}

void add_command_hints(std::vector<std::string>& hints, const std::vector<std::string_view>& tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view name = tokens[i].substr(0, tokens[i].find('='));
    const bool has_value = name.size() < tokens[i].size();
    const std::string_view value = has_value ? tokens[i].substr(name.size() + 1) : std::string_view();
    std::string flag(name);
    std::ranges::replace(flag, '_', '-');
    const std::string_view file = name.substr(name.rfind('/') + 1);
    const std::string_view program = file.substr(0, file.find('.'));  // vllm.entrypoints.openai.api_server
    if (is_listed(sizing_flags, flag)) {
      hints.push_back(flag + "=" + harmless_value(has_value || i + 1 == tokens.size() ? value : tokens[i + 1]));
    } else if (has_value && is_listed(sizing_variables, name)) {
      hints.push_back(std::string(name) + "=" + harmless_value(value));
    } else if (!has_value && is_listed(sizing_programs, program)) {
      hints.push_back("command=" + std::string(program));
    }
  }
}

}  // namespace

bool keeps_annotation(std::string_view key) {
  if (is_listed(names::gang_annotations, key)) return true;
  return key.starts_with(names::prefix) || key == names::koordinator_grants || key == card_part_devices ||
         key == names::scale_down_disabled || key == names::machine_cluster ||
         is_listed(names::machine_annotations, key) || is_listed(names::node_sharing_annotations, key) ||
         is_listed(names::pod_sharing_annotations, key) || is_listed(names::card_choice_annotations, key);
}

bool may_use_gpu(const Pod& pod) {
  for (const Container& container : pod.spec.containers) {
    for (const auto& request : container.requests) {
      if (is_gpu_resource(request.first) || is_gpu_share_size(request.first)) return true;
    }
  }
  return !pod.spec.device_claims.empty() ||
         std::ranges::any_of(names::pod_sharing_annotations, [&](auto key) { return pod.annotations.contains(key); });
}

void add_sizing_hints(std::vector<std::string>& hints, const ContainerText& container) {
  const std::string image = lower_case(container.image);
  if (std::ranges::any_of(sizing_images, [&](std::string_view part) { return contains(image, part); })) {
    hints.push_back("image=" + std::string(container.image));
  }
  add_command_hints(hints, shell_tokens(container.words));
  for (const auto& [name, value] : container.env) {
    if (is_listed(sizing_variables, name)) hints.push_back(std::string(name) + "=" + harmless_value(value));
  }
}

}  // namespace gpupool::objects
