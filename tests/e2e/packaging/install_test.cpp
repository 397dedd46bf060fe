#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "doc/value.hpp"
#include "support/program.hpp"
#include "support/servers.hpp"

namespace gpupool::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Each test works in a folder outside the checkout, with PREFIX/bin first on its PATH.
class Installed : public testing::Test {
 protected:
  ProcessResult attempt(const std::string& script) {
    ProcessSpec spec =
        gpupool_spec({}, {{"PATH", join({scratch.path("prefix/bin"), environment_variable("PATH").value_or("")}, ":")},
                          {"HOME", scratch.path()},
                          {"REAL_HOME", environment_variable("HOME")},
                          {"SOURCE", source_path("")},
                          {"BUILD", build_path("")},
                          {"TOOLS", test_tools_folder()},
                          {"LD_LIBRARY_PATH", std::nullopt}});
    spec.arguments = {"bash", "-euo", "pipefail", "-c", "cd; PATH=${PATH/:/:$TOOLS/bin:}; " + script};
    spec.time_limit = std::chrono::minutes(14);
    return run_process(spec);
  }

  std::string output_of(const std::string& script) {
    const ProcessResult result = attempt(script);
    EXPECT_EQ(result.exit_code, 0) << script << "\n" << result.out << result.err;
    return result.out;
  }

  void install_the_build() { output_of(R"(cmake --install "$BUILD" --prefix ~/prefix)"); }

  void expect_a_working_installation() {
    for (const char* file :
         {"bin/gpupool-render", "share/bash-completion/completions/gpupool", "share/zsh/site-functions/_gpupool",
          "share/fish/vendor_completions.d/gpupool.fish", "share/man/man1/gpupool.1",
          "share/gpupool/schemas/flow.schema.json", "share/doc/gpupool/LICENSE"}) {
      output_of(std::string("test -s prefix/") + file);
    }
    EXPECT_EQ(output_of("command -v gpupool"), scratch.path("prefix/bin/gpupool\n"));
    output_of("gpupool snapshot --demo > cluster.json; cp \"$SOURCE/src/cli/data/demo-flow.yaml\" flow.yaml");
    for (const std::string program : {"gpupool", "kubectl gpupool"}) {
      EXPECT_THAT(output_of(program + " usage --snapshot cluster.json"), HasSubstr("A100"));
      EXPECT_THAT(output_of(program + " plan -f flow.yaml --snapshot cluster.json --gpu-mode mix -o json"),
                  HasSubstr("\"verdict\": \"fits"));
      EXPECT_THAT(output_of(program + " --help"), HasSubstr("Usage: " + program + " COMMAND"));
    }
    EXPECT_THAT(output_of("kubectl __complete gpupool plan --gpu-mode m"), testing::StartsWith("mix\n:4"));
  }

  Scratch scratch;
};

TEST_F(Installed, FromTheArchiveAndFromTheDebianPackage) {
  GPUPOOL_REQUIRE(missing_programs({"kubectl", "dpkg-shlibdeps"}));
  output_of(R"("$SOURCE/scripts/dist.sh" "$BUILD" dist; cd dist; sha256sum --check SHA256SUMS)");
  output_of("tar -xf dist/*.tar.gz; mv gpupool-* prefix; test -s prefix/LICENSE");
  expect_a_working_installation();
  for (const std::string library : {"simdjson", "microhttpd", "prometheus"})
    EXPECT_THAT(output_of("ldd prefix/bin/gpupool | grep " + library), HasSubstr(scratch.path("prefix")));

  // What krew does: it takes only files and folders, checks the sum, and links to `bin`.
  EXPECT_EQ(output_of("tar -tvf dist/*.tar.gz | cut -c1 | LC_ALL=C sort -u"), "-\nd\n");
  const doc::Stream manifest = doc::parse(read_file(scratch.path("dist/gpupool.yaml")), "gpupool.yaml");
  const doc::Value platform = manifest.root()["spec"]["platforms"].items().at(0);
  EXPECT_THAT(output_of("sha256sum dist/*.tar.gz"), testing::StartsWith(platform["sha256"].text() + " "));
  for (const doc::Value& file : platform["files"].items()) output_of("tar -tf dist/*.tar.gz " + file["from"].text());
  output_of("ln -s prefix/" + platform["bin"].text() + " kubectl-gpupool; ./kubectl-gpupool version");

  output_of("rm -r prefix; dpkg-deb --extract dist/*.deb root; mv root/usr prefix");
  expect_a_working_installation();
  EXPECT_THAT(output_of("dpkg-deb --field dist/*.deb Depends"),
              testing::AllOf(HasSubstr("libcurl4"), HasSubstr("libsimdjson")));
}

// The clone is of HEAD. With the same flags ccache has its objects already; without, it is a whole optimised build.
TEST_F(Installed, FromAGitUrl) {
  GPUPOOL_REQUIRE(missing_programs({"kubectl", "git"}));
  const std::string settings = read_file(build_path("CMakeCache.txt"));
  if (!contains(settings, "CMAKE_CXX_FLAGS_RELEASE:STRING=-O2") || !environment_variable("CCACHE_BASEDIR")) {
    GTEST_SKIP() << "runs under 'make test'";
  }
  output_of(R"(git config --global safe.directory '*'; git clone --quiet "file://$SOURCE" clone; cd clone
    prefix=~/prefix; export HOME=$REAL_HOME; unset CCACHE_BASEDIR MAKEFLAGS
    cmake --preset release -DGPUPOOL_WERROR=ON; make install PREFIX="$prefix"; cd ..; rm -rf clone)");
  expect_a_working_installation();
}

class Rendering : public Installed {
 protected:
  Rendering() {
    install_the_build();
    output_of("gpupool snapshot --demo > cluster.json");
    scratch.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
    scratch.write("chart/templates/settings.yaml",
                  "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {fast: \"true\"}\n");
    scratch.write("chart/templates/ocr.yaml", R"(apiVersion: apps/v1
kind: Deployment
metadata:
  name: ocr
  annotations: {gpupool.dev/gpu-memory: 10Gi}
spec:
  replicas: 2
  selector: {matchLabels: {app: ocr}}
  template:
    metadata: {labels: {app: ocr}}
    spec:
      containers:
        - name: ocr
          image: example.com/ocr:1
          resources:
            limits:
              nvidia.com/gpu: 1
)");
  }

  static void expect_sliced(const std::string& manifests) {
    EXPECT_THAT(manifests, HasSubstr("nvidia.com/mig-1g.10gb: 1"));
    EXPECT_THAT(manifests, Not(HasSubstr("nvidia.com/gpu: 1")));
    EXPECT_THAT(manifests, HasSubstr("fast: \"true\""));
  }

  // Returns what Helm says of workloads that do not fit.
  std::string expect_post_rendering(const std::string& helm, const std::string& renderer) {
    const std::string line =
        helm + " template r chart --post-renderer " + renderer + " --post-renderer-args=--snapshot=cluster.json";
    expect_sliced(output_of(line + " --post-renderer-args=--gpu-mode=mix"));
    EXPECT_THAT(
        output_of(helm + " template r chart | gpupool plan -f - --snapshot cluster.json --gpu-mode mix -o json"),
        HasSubstr("\"verdict\": \"fits"));
    output_of("sed -i 's/replicas: 2/replicas: 2000/' chart/templates/ocr.yaml");
    const ProcessResult too_many = attempt(line);
    EXPECT_NE(too_many.exit_code, 0);
    return too_many.err;
  }
};

TEST_F(Rendering, AsAnExecutableForHelm3) {
  GPUPOOL_REQUIRE(std::filesystem::exists(test_tools_folder() + "-helm3/bin/helm")
                      ? ""
                      : "Helm 3 is missing; 'make test' installs it.");
  EXPECT_THAT(expect_post_rendering("\"$TOOLS-helm3/bin/helm\"", "gpupool-render"), HasSubstr("does-not-fit"));
}

TEST_F(Rendering, AsAPluginForHelm4) {
  GPUPOOL_REQUIRE(missing_programs({"helm"}));
  if (!output_of("helm version --short").starts_with("v4")) GTEST_SKIP() << "helm is not version 4";
  output_of("helm plugin install prefix/share/gpupool/helm-plugin");
  EXPECT_THAT(expect_post_rendering("helm", "gpupool"), HasSubstr("exited with error"));
}

TEST_F(Rendering, AsAKustomizeFunction) {
  GPUPOOL_REQUIRE(missing_programs({"kustomize"}));
  scratch.write("kustomization.yaml",
                "resources: [chart/templates/ocr.yaml, chart/templates/settings.yaml]\ntransformers: [gpupool.yaml]\n");
  scratch.write("gpupool.yaml", R"(apiVersion: v1
kind: ConfigMap
metadata:
  name: gpupool
  annotations:
    config.kubernetes.io/function: "exec: {path: gpupool-render}"
data:
  gpu-mode: mix
  snapshot: cluster.json
)");
  expect_sliced(output_of("kustomize build --enable-alpha-plugins --enable-exec ."));
}

}  // namespace
}  // namespace gpupool::test
