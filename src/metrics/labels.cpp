#include "metrics/labels.hpp"

#include "base/text.hpp"

namespace gpupool::metrics {
namespace {

std::tuple<std::string, std::string, std::string> target_of(const Labels& labels) {
  return {first_label(labels, {"job"}), first_label(labels, {"namespace"}), first_label(labels, {"container", "pod"})};
}

}  // namespace

std::string first_label(const Labels& labels, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const std::string_view value = value_of(labels, name); !value.empty()) return std::string(value);
  }
  return {};
}

void LabelReader::learn(const Labels& labels) {
  if (labels.contains("exported_pod") || (labels.contains("pod_name") && labels.contains("pod"))) {
    exporters_.insert(target_of(labels));
  }
}

bool LabelReader::is_exporter(const Labels& labels, std::string_view pod, std::string_view container) const {
  return contains(pod, "dcgm-exporter") || container == "exporter" || container.ends_with("dcgm-exporter") ||
         (pod == value_of(labels, "pod") && exporters_.contains(target_of(labels)));
}

advise::Series LabelReader::identify(const Labels& labels) const {
  advise::Series series{.card = first_label(labels, {"UUID", "uuid"}),
                        .instance = first_label(labels, {"GPU_I_ID"}),
                        .profile = first_label(labels, {"GPU_I_PROFILE"}),
                        .node = first_label(labels, {"Hostname", "hostname", "kubernetes_node", "node", "instance"}),
                        .model = first_label(labels, {"modelName"}),
                        .marked_shared = labels.contains("vgpu")};
  if (const auto index = parse_integer(value_of(labels, "gpu")); index >= 0 && index < 1024) {
    series.index = static_cast<int>(*index);
  }
  if (contains(series.node, "dcgm-exporter"))
    series.node = first_label(labels, {"kubernetes_node", "node", "Hostname", "hostname"});
  if (series.card.empty()) series.card = series.node + "/" + first_label(labels, {"gpu", "device"});

  const auto take = [&](std::string_view pod, std::string ns, std::string container) {
    const bool moved_aside = pod == "exported_pod";
    if (!labels.contains(pod) || (!moved_aside && is_exporter(labels, value_of(labels, pod), container))) return false;
    series.pod = value_of(labels, pod);
    series.ns = std::move(ns);
    series.container = std::move(container);
    return true;
  };
  const std::string ns = first_label(labels, {"exported_namespace", "namespace"});
  const std::string container = first_label(labels, {"exported_container", "container"});
  if (!take("exported_pod", ns, container) && !take("pod", ns, container)) {
    take("pod_name", first_label(labels, {"pod_namespace"}), first_label(labels, {"container_name"}));
  }
  return series;
}

}  // namespace gpupool::metrics
