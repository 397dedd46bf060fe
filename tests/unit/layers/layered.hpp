// Nodes and pods as each sharing layer writes them.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "ask/usage.hpp"
#include "ask/why.hpp"
#include "base/text.hpp"
#include "objects/catalog.hpp"
#include "support/cluster_text.hpp"
#include "support/scenario.hpp"

namespace gpupool::test::layered {

inline constexpr int card_mebibytes = 16000;

inline std::string card_id(const std::string& node, int card) { return fmt::format("GPU-{}-{}", node, card); }

inline std::string feature_labels(int cards) {
  return fmt::format("nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.count: '{}', nvidia.com/gpu.memory: '{}'", cards,
                     card_mebibytes);
}

// `record` makes a card's entry from its id, its memory and its NUMA node.
inline std::string records_of(const std::string& node, int cards, const char* record, const char* between) {
  std::vector<std::string> records(static_cast<std::size_t>(cards));
  for (int card = 0; card < cards; ++card)
    records[card] = fmt::format(fmt::runtime(record), card_id(node, card), card_mebibytes, card / 2);
  return join(records, between);
}

inline std::string registered_node(const std::string& name, int units, const std::string& cards,
                                   const std::string& more = {}) {
  return yaml::node(name, {.resources = fmt::format("nvidia.com/gpu: {}", units),
                           .annotations = "hami.io/node-nvidia-register: '" + cards + "'" + more});
}

inline std::string hami_node(const std::string& name, int cards, const std::string& more_annotations = {}) {
  return registered_node(name, cards * 10,
                         records_of(name, cards, "{},10,{},100,NVIDIA-Tesla T4,{},true,0,hami-core:", ""),
                         more_annotations);
}

inline std::string hami_json_node(const std::string& name, int cards) {
  const char* record =
      R"({{"id":"{}","count":10,"devmem":{},"devcore":100,"type":"Tesla T4","numa":{},"health":true,"devicepairscore":{{}}}})";
  return registered_node(name, cards * 10, "[" + records_of(name, cards, record, ",") + "]");
}

inline std::string volcano_node(const std::string& name, int cards) {
  return yaml::node(name,
                    {.resources = fmt::format("volcano.sh/vgpu-number: {}", cards * 10),
                     .annotations = "volcano.sh/node-vgpu-register: '" +
                                    records_of(name, cards, "{},10,{},NVIDIA-Tesla T4,true,hami-core:", "") + "'"});
}

inline std::string koordinator_node(const std::string& name, int cards) {
  return yaml::node(
      name, {.resources = fmt::format("nvidia.com/gpu: {0}, koordinator.sh/gpu: {0}00, koordinator.sh/gpu-core: "
                                      "{0}00, koordinator.sh/gpu-memory: {1}Mi",
                                      cards, cards * card_mebibytes)});
}

inline std::string plain_node(const std::string& name, int cards) {
  return yaml::node(name, {feature_labels(cards), fmt::format("nvidia.com/gpu: {}", cards)});
}

inline std::string slicer_node(const std::string& name, int cards) {
  return yaml::node(name, {yaml::a100_labels(cards),
                           fmt::format("mig.das.com/1g.10gb: {}, mig.das.com/2g.20gb: {}, mig.das.com/3g.40gb: {}, "
                                       "mig.das.com/7g.80gb: {}",
                                       7 * cards, 3 * cards, 2 * cards, cards)});
}

inline std::string hami_holder(const std::string& name, const std::string& node, int card, int mebibytes,
                               int cores = 0) {
  return yaml::pod(name, {node, fmt::format("nvidia.com/gpu: 1, nvidia.com/gpumem: {}", mebibytes), "",
                          fmt::format("annotations: {{hami.io/vgpu-devices-allocated: '{},NVIDIA,{},{}:;'}}",
                                      card_id(node, card), mebibytes, cores)});
}

inline std::string kai_reservation(const std::string& node, int card) {
  return yaml::pod("gpu-reservation-" + lower_case(card_id(node, card)),
                   {.node = node,
                    .metadata = "labels: {runai-gpu-group: " + card_id(node, card) + "}",
                    .ns = "kai-resource-reservation"});
}

inline std::string kai_holder(const std::string& name, const std::string& node, int card, double fraction) {
  return yaml::pod(name, {node, "", "schedulerName: kai-scheduler",
                          fmt::format("labels: {{runai-gpu-group: {}}}, annotations: {{gpu-fraction: '{}'}}",
                                      card_id(node, card), fraction)});
}

inline std::string slice_holder(const std::string& name, const std::string& node, int card, const std::string& profile,
                                int start, int size) {
  return yaml::pod(name, {node, "mig.das.com/" + profile + ": 1"}) +
         yaml::object(
             "inference.redhat.com/v1alpha1", "AllocationClaim", "namespace: das-operator, name: " + name,
             fmt::format("spec: {{podRef: {{namespace: ml, name: {}}}, nodename: {}, gpuUUID: {}, profile: {}, "
                         "migPlacement: {{start: {}, size: {}}}}}",
                         name, node, card_id(node, card), profile, start, size));
}

// A Deployment whose template has the fields' limits, spec and metadata.
inline std::string workload(const std::string& name, int replicas, const yaml::PodFields& pod) {
  return yaml::object("apps/v1", "Deployment", "namespace: ml, name: " + name,
                      fmt::format("spec: {{replicas: {}, selector: {{matchLabels: {{app: {}}}}}, template: {{metadata: "
                                  "{{labels: {{app: {}}}, {}}}, spec: {{containers: [{{name: c, image: i, resources: "
                                  "{{limits: {{{}}}}}}}], {}}}}}}}",
                                  replicas, name, name, pod.metadata, pod.limits, pod.spec));
}

inline Plan planned(const std::string& cluster, const std::string& manifests) {
  return plan_of(cluster + "---\n{apiVersion: v1, kind: PodList, items: []}\n", manifests);
}

// What room on the cards alone says: what else another scheduler may want is not these tests' matter.
inline std::string room_in(const Plan& plan) {
  const bool is_of_cards = std::ranges::any_of(
      plan.findings, [](const Finding& finding) { return contains(finding.message, "what is left of each card"); });
  const Verdict verdict = is_of_cards ? plan.verdict : plan.verdict_if_modelled.value_or(plan.verdict);
  return is_yes(verdict) ? "yes" : verdict == Verdict::does_not_fit || verdict == Verdict::preempts ? "no" : "unknown";
}

inline std::string room_for(const std::string& cluster, int replicas, const yaml::PodFields& pod) {
  return room_in(planned(cluster, workload("w", replicas, pod)));
}

inline Usage usage_in(const std::string& cluster) {
  return usage_of(yaml::snapshot(cluster), objects::built_in_catalog());
}

inline Block block_in(const std::string& cluster) {
  return diagnose(yaml::snapshot(cluster), objects::built_in_catalog(), {}).at(0).blocks.at(0);
}

inline std::vector<std::string> stopped_by(const Fix& fix) {
  std::vector<std::string> pods;
  for (const Remedy& step : fix.steps) {
    if (step.object.kind == "Pod") pods.push_back(step.object.name);
  }
  return pods;
}

}  // namespace gpupool::test::layered
