#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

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
      EXPECT_THAT(output_of(program + " size Qwen/Qwen3-8B --gpu h100 -o json"), HasSubstr("\"starts\": \"yes\""));
      EXPECT_THAT(output_of(program + " --help"), HasSubstr("Usage: " + program + " COMMAND"));
    }
    EXPECT_THAT(output_of("kubectl __complete gpupool plan --gpu-mode m"), testing::StartsWith("mix\n:4"));
    const std::string address = "127.0.0.1:" + std::to_string(free_port());
    EXPECT_THAT(output_of("gpupool serve --demo --listen " + address +
                          " >log 2>&1 & trap \"kill $!\" EXIT; curl -sf --retry 60 "
                          "--retry-delay 1 --retry-connrefused http://" +
                          address + "/{healthz,,metrics}"),
                testing::AllOf(HasSubstr("<title>"), HasSubstr("gpupool_observable 1")));
  }

  // Makes ~/root of nothing but the C library in `system`, and an archive of `build` in /opt.
  void make_a_bare_root(const std::string& build) {
    output_of("build=" + shell_word(build) + R"(; source "$build/target.env"; "$SOURCE/scripts/dist.sh" "$build" dist
      mkdir -p root/{opt,lib64,"lib/$triplet"}; tar -xf dist/*.tar.gz -C root/opt --strip-components=1
      cp "$sysroot/lib/$triplet"/{ld-linux*,libc.so.6,libm.so.6,libresolv.so.2} "root/lib/$triplet"
      cp "root/lib/$triplet"/ld-linux* root/lib; cp root/lib/ld-linux* root/lib64)");
  }

  Scratch scratch;
};

TEST_F(Installed, FromTheArchiveAndFromTheDebianPackage) {
  GPUPOOL_REQUIRE(missing_programs({"kubectl", "dpkg-shlibdeps", "patchelf"}));
  make_a_bare_root(build_path(""));
  // Without /proc, the loader must be told where the program is. A user may not be allowed another root.
  const std::string enter = getuid() == 0 ? "unshare --root root " : "unshare --map-root-user --root root ";
  if (getuid() == 0 || attempt("unshare --map-root-user true").exit_code == 0) {
    for (const std::string line : {"plan --demo --gpu-mode mix", "size Qwen/Qwen3-8B --demo"})
      EXPECT_EQ(output_of("LD_ORIGIN_PATH=/opt/bin " + enter + "/opt/bin/gpupool " + line),
                run_gpupool(split(line, ' ')).out);
  }
  output_of("cd dist; sha256sum --check SHA256SUMS");
  output_of("tar -xf dist/*.tar.gz; mv gpupool-* prefix; test -s prefix/LICENSE");
  expect_a_working_installation();
  // What is left of the machine's own is its C and C++ runtime.
  EXPECT_EQ(
      output_of(
          R"(ldd prefix/bin/gpupool | grep '=>' | grep -vF "$HOME/prefix" | cut -d. -f1 | tr -d '\t' | LC_ALL=C sort)"),
      "libc\nlibgcc_s\nlibm\nlibresolv\nlibstdc++\n");
  output_of("cd prefix/share/doc/gpupool/third-party; test -s libcurl4.txt -a -s libstdc++6.txt -a -s libyaml.txt");

  // What krew does: it takes only files and folders, checks the sum, and links to `bin`.
  EXPECT_EQ(output_of("tar -tvf dist/*.tar.gz | cut -c1 | LC_ALL=C sort -u"), "-\nd\n");
  const doc::Stream manifest = doc::parse(read_file(scratch.path("dist/gpupool.yaml")), "gpupool.yaml");
  const doc::Value platform = manifest.root()["spec"]["platforms"].items().at(0);
  EXPECT_THAT(output_of("sha256sum dist/*.tar.gz"), testing::StartsWith(platform["sha256"].text() + " "));
  for (const doc::Value& file : platform["files"].items()) output_of("tar -tf dist/*.tar.gz " + file["from"].text());
  output_of("ln -s prefix/" + platform["bin"].text() + " kubectl-gpupool; ./kubectl-gpupool version");

  output_of("rm -r prefix root; dpkg-deb --extract dist/*.deb root; mv root/usr prefix");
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

TEST_F(Installed, TheKrewManifestHasEveryArchiveOfTheRelease) {
  output_of(
      R"(mkdir dist; for name in 1.2.3-{linux,darwin}-{amd64,arm64} 1.2.2-linux-amd64; do echo $name >dist/gpupool-$name.tar.gz; done
    GPUPOOL_RELEASE_URL=https://example.com/v1.2.3 "$SOURCE/scripts/index-release.sh" dist 1.2.3)");
  const doc::Stream manifest = doc::parse_file(scratch.path("dist/gpupool.yaml"));
  std::vector<std::string> platforms;
  for (const doc::Value& platform : manifest.root()["spec"]["platforms"].items()) {
    const doc::Value labels = platform["selector"]["matchLabels"];
    platforms.push_back(labels["os"].text() + "-" + labels["arch"].text());
    const std::string archive = "gpupool-1.2.3-" + platforms.back() + ".tar.gz";
    EXPECT_EQ(platform["uri"].text(), "https://example.com/v1.2.3/" + archive);
    EXPECT_THAT(output_of("sha256sum dist/" + archive), testing::StartsWith(platform["sha256"].text() + " "));
  }
  const doc::Stream workflow = doc::parse_file(source_path(".github/workflows/release.yaml"));
  std::vector<std::string> built;
  for (const doc::Value& job : workflow.root()["jobs"]["build"]["strategy"]["matrix"]["include"].items())
    built.push_back(job["platform"].text());
  EXPECT_THAT(platforms, testing::UnorderedElementsAreArray(built));
  EXPECT_EQ(platforms.size(), 4U);
}

// uname and brew are stood in for.
TEST_F(Installed, OnMacOsMakeNamesWhatHomebrewLacks) {
  output_of(
      R"(mkdir -p prefix/bin; cd prefix/bin; echo 'echo Darwin' >uname; echo 'cat ~/has' >brew; chmod +x *; touch ~/has)");
  const std::string set_up = R"("$SOURCE/scripts/install-packages.sh" build)";
  const ProcessResult none = attempt(R"(make -C "$SOURCE")");
  EXPECT_NE(none.exit_code, 0);
  EXPECT_THAT(none.err, HasSubstr("brew install ccache cli11 cmake fmt"));
  output_of(R"(grep -v -e re2 -e fmt "$SOURCE/scripts/packages/homebrew-build.txt" >has)");
  EXPECT_THAT(attempt(set_up).err, testing::EndsWith("brew install fmt re2\n"));
  output_of("printf 'fmt\\nre2\\n' >>has; " + set_up);
}

using OtherArchitecture = Installed;

TEST_F(OtherArchitecture, GivesTheSameAnswersFromABareRoot) {
  const auto build = environment_variable("GPUPOOL_CROSS_BUILD");
  if (!build) GTEST_SKIP() << "runs under 'make test-cross ARCH=...'";
  make_a_bare_root(*build);
  output_of("\"$BUILD/bin/gpupool\" snapshot --demo >cluster.json");
  std::vector<std::string> lines{"usage --demo -o json",
                                 "why --demo -o json",
                                 "recommend --demo -o json",
                                 "cost --demo -o json",
                                 "size Qwen/Qwen3-4B --context-length 8192 --concurrency 4 --demo",
                                 "size meta-llama/Llama-3.1-8B-Instruct --gpu l4 -- --max-model-len 16384",
                                 "plan --demo --gpu-mode mix --compact -o json",
                                 "plan --demo --without-node h100-1 -o json",
                                 "render --demo --gpu-mode mix"};
  for (const std::string mode : {"exclusive", "mix", "shared", "dra"}) {
    lines.push_back("plan --demo -o json --gpu-mode " + mode);
    for (const std::string file : {"workloads/chart.yaml", "workloads/operators.yaml", "formats/flow-v1.yaml"})
      lines.push_back("plan --snapshot cluster.json -o json --gpu-mode " + mode + " -f \"$SOURCE/tests/fixtures/" +
                      file + "\"");
  }
  for (const std::string& line : lines) {
    const ProcessResult native = attempt("\"$BUILD/bin/gpupool\" " + line);
    const ProcessResult other = attempt("source " + shell_word(*build) +
                                        "/target.env; qemu-${triplet%%-*} -L root root/opt/bin/gpupool " + line);
    EXPECT_NE(native.out, "") << line << native.err;
    EXPECT_EQ(other.out, native.out) << line << other.err;
    EXPECT_EQ(other.exit_code, native.exit_code) << line;
  }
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
