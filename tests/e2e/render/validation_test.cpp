#include <gmock/gmock.h>

#include "base/files.hpp"
#include "support/cluster_text.hpp"
#include "support/control_plane.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

class RenderedManifests : public ControlPlaneTest {
 protected:
  [[nodiscard]] ControlPlaneOptions options() const override { return {.scheduler = false, .controllers = ""}; }

  void expect_valid(const std::vector<std::string>& arguments, const std::string& input = {}) const {
    const ProcessResult rendered = run_gpupool(arguments, input);
    ASSERT_EQ(rendered.exit_code, 0) << rendered.err;
    const ProcessResult applied =
        cluster().kubectl({"apply", "--dry-run=server", "--validate=strict", "-f", "-"}, rendered.out);
    EXPECT_EQ(applied.exit_code, 0) << applied.err << rendered.out;
  }
};

TEST_F(RenderedManifests, PassTheApiServersValidationInEveryMode) {
  const std::string batch = R"({apiVersion: gpupool.dev/v1, kind: Flow, metadata: {name: nightly}, spec: {type: batch,
    components: [{name: embed, image: a, replicas: 2, env: {DEBUG: yes}, resources: {memory: 1GB}, gpu: {memoryGiB: 4}}]}})";
  const std::string input = read_file(source_path("tests/fixtures/workloads/chart.yaml")) + "---\n" + batch;
  expect_valid({"render", "--demo", "--gpu-mode", "mix", "--operator-namespace", "default"});
  expect_valid({"render", "--demo", "-f", "-", "--gpu-mode", "mix", "--pin", "--operator-namespace", "default"}, input);
  expect_valid({"render", "--gpu-mode", "shared", "--gpu-runtime-class", "nvidia"}, input);
  expect_valid({"render", "--gpu-mode", "dra"}, input);
  expect_valid({"render"}, input);
}

TEST_F(RenderedManifests, KeepTheEntriesOfTheLiveMigConfig) {
  cluster().apply(yaml::node("a", {.labels = yaml::a100_labels(4) + ", gpupool.dev/pool: 'true'"}) + R"(---
{apiVersion: v1, kind: ConfigMap, metadata: {name: gpupool-mig-parted-config, namespace: operator},
 data: {config.yaml: 'mig-configs: {theirs: [{devices: all, mig-enabled: false}]}'}})");
  const ProcessResult rendered = cluster().gpupool({"render", "-f", source_path("tests/fixtures/workloads/chart.yaml"),
                                                    "--gpu-mode", "mix", "--operator-namespace", "operator"});
  EXPECT_THAT(rendered.out, testing::HasSubstr("      theirs:\n")) << rendered.err;
}

}  // namespace
}  // namespace gpupool::test
