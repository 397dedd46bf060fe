#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "doc/json.hpp"
#include "local/platform.hpp"
#include "support/program.hpp"
#include "support/servers.hpp"

namespace gpupool::test {

using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

// The stand-ins' UUID for a card.
inline std::string uuid_of(int card) {
  std::string uuid = "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  std::ranges::replace(uuid, 'x', static_cast<char>('1' + card));
  return uuid;
}

// Runs the built program on a machine made of the stand-ins in tests/stand_ins/nvidia.
class FakeHost : public testing::Test {
 protected:
  FakeHost() {
    for (const char* name :
         {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "GPUPOOL_GPU_HEADROOM_BYTES", "VF_GPU_HEADROOM_BYTES",
          "GPUPOOL_GPU_GRANT_JSON", "VF_GPU_GRANT_JSON", "GPUPOOL_GPU_COUNT", "VF_GPU_COUNT"}) {
      environment[name] = std::nullopt;
    }
    environment["GPUPOOL_STATE_DIR"] = scratch.path("state");
    environment["PATH"] = scratch.path("bin") + ":" + build_path("bin") + ":/usr/bin:/bin";
    environment["T"] = scratch.path();
    libraries({"nvml", "cuda"});
  }

  void SetUp() override {
    if (!local::platform::has_linux_calls()) GTEST_SKIP() << "the one-host commands need Linux";
  }

  // A real driver on the system's library path cannot be hidden.
  static bool has_real_driver() { return dlopen("libnvidia-ml.so.1", RTLD_LAZY) != nullptr; }

  void libraries(Words folders) {
    for (std::string& folder : folders) folder = build_path("stand_ins/" + folder);
    environment["LD_LIBRARY_PATH"] = join(folders, ":");
  }
  void gpus(const std::string& cards) { environment["FAKE_GPUS"] = cards; }
  void driver(const std::string& settings) { environment["FAKE_DRIVER"] = settings; }
  void nvidia_smi(const std::string& script) {
    std::filesystem::permissions(scratch.write("bin/nvidia-smi", "#!/bin/sh\n" + script + "\n"),
                                 std::filesystem::perms::owner_all);
  }

  // `components` are the lines of a YAML list.
  std::string flow(const Words& components) {
    return scratch.write("flow.yaml",
                         "apiVersion: gpupool.dev/v1\nkind: Flow\nmetadata: {name: f}\nspec:\n  components:\n  - " +
                             join(components, "\n  - ") + "\n");
  }

  ProcessResult gpupool(Words arguments, std::string input = {}) {
    return run_gpupool(std::move(arguments), std::move(input), environment);
  }
  // `run FLAGS -- sh -c SCRIPT`.
  static Words run_words(Words flags, const std::string& script) {
    flags.insert(flags.begin(), "run");
    flags.insert(flags.end(), {"--", "sh", "-c", script});
    return flags;
  }
  static Words strictly(Words flags) {
    flags.insert(flags.end(), {"--gpu-policy", "strict"});
    return flags;
  }
  ProcessResult run_printing_mask(Words flags) {
    return gpupool(run_words(std::move(flags), "printf %s \"${CUDA_VISIBLE_DEVICES-unset}\""));
  }
  Json grant_under(Words flags) {
    return Json::parse(gpupool(run_words(std::move(flags), "printenv GPUPOOL_GPU_GRANT_JSON")).out);
  }

  Server in_background(Words arguments) {
    const ProcessSpec spec = gpupool_spec(std::move(arguments), environment);
    return {spec.arguments, scratch.path("log-" + std::to_string(++started_)), spec.environment};
  }
  // Waits for a script to have written a line to $T/NAME.
  std::string line_in(const std::string& name) {
    EXPECT_TRUE(eventually([&] { return exists(name) && read_file(scratch.path(name)).ends_with('\n'); })) << name;
    return std::string(trim(read_file(scratch.path(name))));
  }
  bool exists(const std::string& name) { return std::filesystem::exists(scratch.path(name)); }

  Scratch scratch;
  EnvironmentChanges environment;

 private:
  int started_ = 0;
};

}  // namespace gpupool::test
