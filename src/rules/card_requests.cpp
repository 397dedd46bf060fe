// What a pod says to a sharing layer, beside its count of GPUs.
#include <algorithm>

#include "rules/admission.hpp"

namespace gpupool::rules {
namespace {

bool is_for_cards(const std::string& resource) {
  return is_gpu_resource(resource) || is_gpu_share_size(resource) || is_layer_resource(resource);
}

bool sizes_a_share(const std::string& resource) { return is_for_cards(resource) && !is_gpu_resource(resource); }

// Without containers where the limit says it all, since a plan or a fix may yet change that.
CardRequest card_request_of(const PodSet& pods) {
  CardRequest request{.annotations = card_annotations_in(pods.demand->pod_annotations)};
  bool has_sizes = false;
  for (const Container& container : pods.spec.containers) {
    const auto is_wanted = [](const auto& entry) { return is_for_cards(entry.first); };
    if (std::ranges::none_of(container.requests, is_wanted)) continue;
    Resources& asked = request.containers.emplace_back(Container{.role = container.role}).requests;
    std::ranges::copy_if(container.requests, std::inserter(asked, asked.end()), is_wanted);
    has_sizes = has_sizes || asked.size() > 1 || sizes_a_share(asked.begin()->first);
  }
  if (!has_sizes && request.containers.size() < 2) request.containers.clear();
  return request;
}

// HAMi holds a namespace to a quota of the memory and cores that its pods are given.
void doubt_share_quotas(const Context& context, const PodSet& pods, Findings& findings) {
  for (const ResourceQuota& quota : context.cluster.snapshot().budgets.quotas) {
    const auto is_of_shares = [](const auto& line) { return is_gpu_share_size(line.first); };
    if (quota.ns == pods.ns() && std::ranges::any_of(quota.hard, is_of_shares)) {
      findings.add(*pods.demand, cause::NotModelled{cause::NotModelled::What::card_rule,
                                                    "the GPU memory or cores in the ResourceQuota " + quota.name});
    }
  }
}

}  // namespace

void rename_for_layers(const Context& context, PodSet& pods) {
  auto* whole = std::get_if<WholeDevices>(&pods.gpu);
  for (const CardLayer* layer : all_layers) {
    if (whole == nullptr || layer->renames == nullptr || !context.cluster.has_layer(*layer)) continue;
    if (std::string name = layer->renames(whole->resource); !name.empty()) whole->resource = std::move(name);
  }
}

void resolve_card_shares(const Context& context, PodSet& pods, Findings& findings) {
  using What = cause::NotModelled::What;
  CardRequest request = card_request_of(pods);
  std::vector<Container> containers = request.containers;
  if (const auto* whole = std::get_if<WholeDevices>(&pods.gpu); whole != nullptr && containers.empty())
    containers.push_back({.requests = {{whole->resource, whole->count}}});
  const CardLayer* layer = layer_needed_by(containers, request.annotations);
  if (layer == nullptr && pods.wants_gpu() && pods.spec.scheduler == hami_scheduler) layer = &hami_layer;
  if (layer != nullptr && layer->manages != nullptr && !context.cluster.has_layer(*layer)) layer = nullptr;

  for (Container& container : pods.spec.containers) {
    std::erase_if(container.requests, [&](const auto& entry) {
      if (!sizes_a_share(entry.first)) return false;
      const bool is_read = std::ranges::any_of(all_layers, [&](const CardLayer* one) {
        return one->owns_resource(entry.first) && (layer != nullptr ? one == layer : context.cluster.has_layer(*one));
      });
      if (!is_read) findings.add(*pods.demand, cause::NotModelled{What::share_size, entry.first});
      return true;
    });
  }
  if (layer != nullptr) {
    const CardAsk ask = layer->ask(containers, request.annotations);
    if (!layer->is_reached_by(pods.spec.scheduler)) {
      findings.add(*pods.demand, cause::NotModelled{What::card_part, std::string(layer->name)});
    } else if (!ask.refusal.empty()) {
      findings.add(*pods.demand, cause::LayerRefuses{layer->name, ask.refusal});
    }
    if (!ask.unmodelled.empty()) findings.add(*pods.demand, cause::NotModelled{What::card_rule, ask.unmodelled});
  }
  if (pods.origin == PodSet::Origin::input &&
      (layer != nullptr || (pods.wants_gpu() && context.cluster.has_layer(hami_layer))))
    doubt_share_quotas(context, pods, findings);
  pods.card_layer = layer;
  pods.card_request = Rare(std::move(request));
}

}  // namespace gpupool::rules
