#include "cluster/inventory.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "objects/catalog.hpp"

namespace gpupool::test {
namespace {

// "a=b c=d". A key without a domain is one of feature discovery's.
Labels labels_from(const std::string& text) {
  Labels labels;
  for (const std::string& pair : split(text, ' ')) {
    const std::string key = pair.substr(0, pair.find('='));
    labels[contains(key, "/") ? key : "nvidia.com/" + key] = pair.substr(key.size() + 1);
  }
  return labels;
}

struct UnitCase {
  const char* story;
  std::string labels;
  const char* resource;
  std::int64_t units;
  UnitKind kind;
  std::optional<std::int64_t> cards;
  std::int64_t mebibytes = 0;
};

std::vector<UnitCase> unit_cases() {
  using enum UnitKind;
  const std::string product = "gpu.product=NVIDIA-A100-SXM4-80GB";
  const std::string eight = " gpu.count=8 gpu.memory=81920";
  const std::string plain = product + eight;
  const std::string gke = "cloud.google.com/gke-accelerator=nvidia-tesla-a100";
  const std::string cut = " cloud.google.com/gke-gpu-partition-size=1g.5gb";
  const std::string clients =
      " cloud.google.com/gke-max-shared-clients-per-gpu=2 cloud.google.com/gke-gpu-sharing-strategy=";
  const std::string mi300 = "amd.com/gpu.product-name=AMD_Instinct_MI300X_OAM";
  const std::string type = "node.kubernetes.io/instance-type=";
  const char* gpu = "nvidia.com/gpu";
  const char* slice = "nvidia.com/mig-1g.10gb";
  return {
      {"MIG off", plain + " gpu.replicas=1 mig.strategy=single", gpu, 8, whole, 8, 81920},
      {"time-sliced", product + "-SHARED gpu.replicas=4 gpu.sharing-strategy=time-slicing" + eight, gpu, 32,
       time_sliced, 8, 20480},
      {"before the strategy label", plain + " gpu.replicas=4", gpu, 32, time_sliced, 8, 20480},
      {"renamed, labels behind", plain + " gpu.replicas=1", "nvidia.com/gpu.shared", 32, time_sliced, 8, 20480},
      {"renamed, no labels", "", "nvidia.com/gpu.shared", 32, time_sliced, {}},
      {"MPS", product + "-SHARED gpu.replicas=4 gpu.sharing-strategy=mps" + eight, gpu, 32, mps, 8, 20480},
      {"MPS renamed", plain + " mps.capable=true", "nvidia.com/gpu.shared", 32, mps, 8, 20480},
      {"single", product + "-MIG-1g.10gb gpu.count=56 gpu.memory=9728", gpu, 56, mig, 8, 9728},
      {"single, time-sliced", product + "-MIG-1g.10gb-SHARED gpu.count=7 gpu.memory=9728 gpu.replicas=2", gpu, 14,
       time_sliced, 1, 4864},
      {"single, product too long", "gpu.count=4 gpu.memory=23680 gpu.slices.gi=1", gpu, 4, mig, {}, 23680},
      {"single, not uniform", product + "-MIG-INVALID gpu.count=0 gpu.replicas=0", gpu, 7, unknown, {}},
      {"single, just cut", plain + " mig.strategy=single", gpu, 56, unknown, 8},
      {"single, just restored", product + "-MIG-1g.10gb gpu.count=56 mig.config=all-disabled", gpu, 8, unknown, 8},
      {"mixed, a whole card", plain + " mig.strategy=mixed mig.config=two mig.config.state=success", gpu, 6, whole, 8,
       81920},
      {"mixed, just restored", plain + " mig.strategy=mixed gpu.replicas=0", gpu, 8, whole, 8, 81920},
      {"mixed, labels behind", plain + " mig-1g.10gb.count=7", slice, 14, mig, 8, 9728},
      {"mixed, an advertised size", plain + " mig-1g.10gb.memory=9984", slice, 14, mig, 8, 9984},
      {"mixed, time-sliced slices", plain + " mig-1g.10gb.count=7 mig-1g.10gb.replicas=2", slice, 14, time_sliced, 8,
       4864},
      {"mixed, only the cards shared", plain + " gpu.replicas=4 gpu.sharing-strategy=time-slicing", slice, 7, mig, 8,
       9728},
      {"mixed, more slices than fit", plain, slice, 112, unknown, 8},
      {"no strategy, all MIG", plain + " gpu.replicas=0", gpu, 8, unknown, 8},
      {"no strategy, some MIG", plain + " mig.config=two mig.config.state=success", gpu, 8, unknown, 8},
      {"sharing that the labels missed", plain + " gpu.replicas=1", gpu, 32, unknown, 8},
      {"presence only", "gpu.present=true kubernetes.azure.com/accelerator=nvidia", gpu, 4, unknown, {}},
      {"GKE", gke, gpu, 2, whole, 2, 40960},
      {"GKE MIG", gke + cut, gpu, 14, mig, 2, 4864},
      {"GKE shared MIG", gke + cut + clients + "time-sharing", gpu, 14, time_sliced, 1, 2432},
      {"GKE MPS", gke + clients + "mps", gpu, 2, mps, 1, 20480},
      {"Karpenter", "karpenter.k8s.aws/instance-gpu-count=4 karpenter.k8s.aws/instance-gpu-memory=22888", gpu, 4, whole,
       4, 22888},
      {"EKS Auto Mode, oversold", "eks.amazonaws.com/instance-gpu-count=1", gpu, 4, unknown, 1},
      {"Karpenter on Azure", "karpenter.azure.com/sku-gpu-count=2", gpu, 2, whole, 2},
      {"AMD, one partition", mi300 + " amd.com/compute-memory-partition=spx_nps1", "amd.com/gpu", 8, whole, 8},
      {"AMD, two", mi300 + " amd.com/compute-memory-partition=dpx_nps1", "amd.com/gpu", 16, shared, 8},
      {"AMD, named partitions", mi300, "amd.com/cpx_nps4", 64, shared, 8},
      {"AMD, no word on partitions", mi300, "amd.com/gpu", 8, unknown, {}},
      {"AMD, a card without partitions", "amd.com/gpu.product-name=AMD_Instinct_MI210 amd.com/gpu.vram=64G",
       "amd.com/gpu", 2, whole, 2, 65536},
      {"AMD, the labeller's own key", mi300 + " amd.com/gpu.compute-memory-partition=cpx_nps4", "amd.com/gpu", 64,
       shared, 8},
      {"AMD on Azure", type + "Standard_ND96isr_MI300X_v5", "amd.com/gpu", 8, whole, 8, 196608},
      {"AMD on Azure, cut", type + "Standard_ND96isr_MI300X_v5", "amd.com/gpu", 16, shared, 8, 98304},
      {"AWS", type + "g5.12xlarge", gpu, 4, whole, 4, 23028},
      {"AWS, oversold", type + "g5.xlarge", gpu, 4, unknown, 1},
      {"AWS, slices", type + "p4d.24xlarge", "nvidia.com/mig-1g.5gb", 56, mig, 8, 4864},
      {"AWS, an eighth", type + "g6f.large", gpu, 1, shared, 1, 2879},
      {"AWS, labels before the type", type + "g5.xlarge " + plain, gpu, 8, whole, 8, 81920},
      {"Cluster Autoscaler's label", "k8s.amazonaws.com/accelerator=nvidia-tesla-t4", gpu, 4, unknown, {}},
      {"Azure, in lower case", type + "standard_nc48ads_a100_v4", gpu, 2, whole, 2, 81920},
      {"Azure, a sixth", type + "Standard_NV6ads_A10_v5 karpenter.azure.com/sku-gpu-count=1", gpu, 1, shared, 1, 4085},
      {"GCP", type + "a3-highgpu-8g", gpu, 8, whole, 8, 81559},
      {"GKE, a half", type + "g4-standard-24 cloud.google.com/gke-accelerator=nvidia-rtx-pro-6000", gpu, 1, shared, 1,
       48943},
      {"CoreWeave", "gpu.nvidia.com/class=H100_NVLINK_80GB gpu.nvidia.com/count=8 gpu.nvidia.com/vram=81", gpu, 8,
       whole, 8, 81559},
      {"CoreWeave, a new class", "gpu.nvidia.com/class=X gpu.nvidia.com/count=4 gpu.nvidia.com/vram=143", gpu, 4, whole,
       4, 143000},
      {"vGPU", "gpu.product=GRID-A100-10C gpu.count=1 gpu.memory=10240", gpu, 1, shared, 1, 10240},
      {"vGPU, all of a card", "gpu.product=NVIDIA-A10-24Q gpu.count=1 vgpu.present=true", gpu, 1, whole, 1, 24576},
      {"vGPU, an unknown name", "gpu.product=Other gpu.count=1 gpu.memory=8192 vgpu.present=true", gpu, 1, shared, 1,
       8192},
      {"vGPU, on its host", "gpu.product=NVIDIA-A10 gpu.count=2", "nvidia.com/NVIDIA_A10-12Q", 2, shared, 2, 12288},
      {"Gaudi", "", "habana.ai/gaudi", 8, whole, 8},
      {"TPU", "cloud.google.com/gke-tpu-accelerator=tpu-v5p-slice", "google.com/tpu", 4, whole, 4},
      {"Neuron's cores alone", type + "inf2.24xlarge", "aws.amazon.com/neuroncore", 12, shared, 6},
      {"Intel", "gpu.intel.com/cards=card0.card1", "gpu.intel.com/i915", 2, whole, 2},
      {"Intel, shared", "gpu.intel.com/device-id.0380-56c0.count=1", "gpu.intel.com/i915", 10, shared, 1},
      {"Intel, no labels", "", "gpu.intel.com/xe", 10, unknown, {}},
      {"Volcano", plain, "volcano.sh/vgpu-number", 80, shared, 8},
      {"Alibaba", "", "aliyun.com/gpu-mem", 32, shared, {}},
  };
}

TEST(Inventory, KnowsWhatAUnitIs) {
  for (const UnitCase& example : unit_cases()) {
    SCOPED_TRACE(example.story);
    const Resources resources{{example.resource, example.units}};
    const Node node{.labels = labels_from(example.labels), .capacity = resources, .allocatable = resources};
    const Unit unit = classify_unit(node, example.resource, objects::built_in_catalog());
    EXPECT_EQ(to_string(unit.kind), to_string(example.kind));
    EXPECT_EQ(unit.memory.value_or(Mebibytes{}).value, example.mebibytes);
    EXPECT_EQ(unit.doubt.empty(), unit.kind != UnitKind::unknown);
    EXPECT_EQ(cards_of(node, objects::built_in_catalog()).count, example.cards);
  }
}

TEST(Inventory, HamiOverridesFeatureLabels) {
  for (const char* cards : {"GPU-1,10,11264,100,NVIDIA-Tesla T4,0,true:GPU-2,10,11264,100,NVIDIA-Tesla T4,0,true:",
                            R"([{"id":"a"},{"id":"b"}])"}) {
    Node node{.annotations = {{"hami.io/node-nvidia-register", cards}}, .capacity = {{"nvidia.com/gpu", 20}}};
    EXPECT_EQ(cards_of(node, {}).count, 2);
    node.labels = labels_from("gpu.product=Tesla-T4 gpu.count=2 gpu.replicas=1");
    EXPECT_EQ(classify_unit(node, "nvidia.com/gpu", MigCatalog{}).kind, UnitKind::shared);
    EXPECT_EQ(classify_unit(node, "nvidia.com/gpu", MigCatalog{}).replicas, 10);
  }
}

}  // namespace
}  // namespace gpupool::test
