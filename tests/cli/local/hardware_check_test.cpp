#include <regex>

#include "fake_host.hpp"

namespace gpupool::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string a100_profiles =
    "1g.10gb:1:7:9728:1:0123456/1g.10gb+me:1:1:9728:1:0123456/1g.20gb:1:4:19968:2:0246/2g.20gb:2:3:19968:2:024/"
    "3g.40gb:3:2:40192:4:04/4g.40gb:4:1:40192:4:0/7g.80gb:7:1:80896:8:0";
const std::string sound_a100 =
    "name=NVIDIA A100-SXM4-80GB,mig=0,reserved=600,cuda_total=81153,pci=20B210DE,profiles=" + a100_profiles;

std::string with_replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string a100_row(int card) {
  return std::to_string(card) + ", " + uuid_of(card) + ", NVIDIA A100-SXM4-80GB, 81920, 0, 81320, 8.6, Disabled\n";
}

class HardwareCheck : public FakeHost {
 protected:
  HardwareCheck() { machine(sound_a100 + ";" + sound_a100, a100_row(0) + a100_row(1)); }

  void machine(const std::string& cards, const std::string& rows, const std::string& listing = {}) {
    gpus(cards);
    scratch.write("rows", rows);
    scratch.write("listing", listing);
    nvidia_smi(R"(echo "$*" >> "$T/asked"; if [ "$1" = -L ]; then cat "$T/listing"; else cat "$T/rows"; fi)");
  }

  void check(Words flags = {}) {
    flags.insert(flags.begin(), {"hardware-check", "-o", "json"});
    result = gpupool(flags);
    ASSERT_NE(result.out, "") << result.err;
    report = Json::parse(result.out);
  }

  // "catalog, GPU 0 sizes: MESSAGE".
  [[nodiscard]] Words checks(const std::string& outcome) const {
    Words found;
    for (const Json& entry : report.at("checks")) {
      if (entry["outcome"] != outcome) continue;
      found.push_back(entry["topic"].get<std::string>() + ", " + entry["subject"].get<std::string>() + ": " +
                      entry["message"].get<std::string>());
    }
    return found;
  }

  void expect_only_the_fault(const std::string& words) {
    check();
    EXPECT_EQ(result.exit_code, 1) << words;
    EXPECT_THAT(checks("failed"), testing::AllOf(Not(IsEmpty()), testing::Each(HasSubstr(words))));
  }

  ProcessResult result;
  Json report;
};

TEST_F(HardwareCheck, PassesOnASoundMachineAndOnlyAsksIt) {
  check();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(checks("failed"), IsEmpty());
  EXPECT_THAT(checks("skipped"), IsEmpty());
  for (const char* words :
       {"GPU 1 in NVML: UUID, name, memory", "GPU 1 in CUDA: name, compute capability", "shared: 3 workers on 2 cards",
        "strict: 2 workers on 2 cards: each sees", "strict: 3 workers on 2 cards: refused", "GPU 0 alone",
        "GPU 0 in 4 copies", "GPU 1 sizes: none above the driver's, and up to 512 MiB below", "GPU 1 placements"}) {
    EXPECT_THAT(checks("passed"), testing::Contains(HasSubstr(words)));
  }
  EXPECT_EQ(report["driverVersion"], "570.86.15");
  EXPECT_EQ(report["loads"][0]["copiesMilliseconds"].size(), 4U);
  EXPECT_EQ(report["cards"][0]["profiles"][3]["placementStarts"], Json::array({0, 2, 4}));
  for (const std::string& asked : split(trim(read_file(scratch.path("asked"))), '\n'))
    EXPECT_THAT(asked, testing::StartsWith("--query-gpu="));
  const std::string program = read_file(build_path("bin/gpupool"));
  for (const char* setter :
       {"nvmlDeviceSet", "nvmlDeviceCreate", "nvmlDeviceReset", "nvmlGpuInstance", "cuDevicePrimaryCtxReset"})
    EXPECT_FALSE(contains(program, setter)) << setter;
}

TEST_F(HardwareCheck, FindsWhereDevicesAndNvidiaSmiDiffer) {
  for (const auto& [from, to, words] : std::vector<std::array<std::string, 3>>{
           {"81920", "40960", "its memory is"},
           {"8.6", "9.0", "its compute capability is 8.6, and nvidia-smi says 9.0"},
           {"SXM4-80GB", "PCIE-40GB", "its name is"},
           {"GPU-2222", "GPU-9999", "its UUID is"},
           {"Disabled", "[N/A]", "its MIG mode is"},
           {a100_row(1), "", "GPU 1 in NVML: nvidia-smi does not list it"},
           {a100_row(1), a100_row(1) + a100_row(2), "GPU 2 in NVML: only nvidia-smi lists it"}}) {
    machine(sound_a100 + ";" + sound_a100, a100_row(0) + with_replaced(a100_row(1), from, to));
    expect_only_the_fault(words);
  }
  machine(with_replaced(sound_a100, "81153", "4096"), a100_row(0));
  expect_only_the_fault("GPU 0 in CUDA: its memory is 4096 MiB, and nvidia-smi says 81920 MiB");
}

TEST_F(HardwareCheck, FindsWhereTheCatalogAndTheDriverDiffer) {
  for (const auto& [from, to, words] : std::vector<std::array<std::string, 3>>{
           {"2:3:19968", "2:3:19840", "sizes: 2g.20gb has 19840 MiB, and the catalog promises 19968"},
           {":2:024/", ":2:026/", "placements: 2g.20gb takes 2 at 0, 2, 6, and the catalog says 2 at 0, 2, 4"},
           {":4:04", ":3:04", "placements: 3g.40gb takes 3"},
           {"2g.20gb:2:3", "2g.20gb:2:2", "profiles: 2g.20gb is 2 compute slices and fits 2 times"},
           {"/1g.20gb:1:4:19968:2:0246", "", "profiles: the driver has no 1g.20gb"},
           {"1g.10gb+me", "6g.60gb", "profiles: the catalog has no 6g.60gb"},
           {"20B210DE", "20B310DE", "a100-80gb lacks its PCI id, 0x20B310DE"}}) {
    machine(with_replaced(sound_a100, from, to), a100_row(0));
    expect_only_the_fault(words);
  }
  machine(with_replaced(sound_a100, "A100", "Z900"), with_replaced(a100_row(0), "A100", "Z900"));
  expect_only_the_fault("it has MIG, and the catalog has no NVIDIA Z900-SXM4-80GB of 81920 MiB");
  EXPECT_EQ(report["cards"][0]["profiles"].size(), 7U);
}

TEST_F(HardwareCheck, FindsWorkersThatSeeMoreThanTheirGrantAndWrongResults) {
  driver("ignore_mask=1");
  check();
  EXPECT_EQ(result.exit_code, 1);
  for (const std::string policy : {"shared", "strict"})
    EXPECT_THAT(checks("failed"),
                testing::Contains(testing::ContainsRegex("run, " + policy + ".* asked for 1 GPU and sees 2")));
  driver("cuModuleLoadDataEx=222");
  expect_only_the_fault("Upgrade the NVIDIA driver");
  driver("");
  gpus(sound_a100 + ";" + sound_a100 + ",wrong_thread=7");
  expect_only_the_fault("load, GPU 1: exit code 4: the GPU's result is wrong: thread 7");
  gpus(sound_a100 + ";" + sound_a100 + ",nvmlDeviceGetHandleByIndex_v2=15");
  expect_only_the_fault("GPU is lost");
}

TEST_F(HardwareCheck, EndsWithItsReportWhenTheDriverHangs) {
  driver("hang_in=cuCtxSynchronize");
  check({"--timeout", "15s"});
  EXPECT_THAT(checks("failed"), testing::Contains("load, GPU 0: it did not end in time"));
  EXPECT_THAT(checks("passed"), testing::Contains(HasSubstr("placements")));
  driver("hang_in=nvmlInit_v2");
  const ProcessResult silent = gpupool({"hardware-check", "--timeout", "3s"});
  EXPECT_EQ(silent.exit_code, 3);
  EXPECT_THAT(silent.err, HasSubstr("did not answer"));
}

TEST_F(HardwareCheck, MakesNoContextOnACardInUse) {
  for (const char* use : {",processes=4711:300", ",used=30000"}) {
    machine(sound_a100 + use, a100_row(0));
    driver("log=" + scratch.path("calls"));
    check();
    EXPECT_EQ(result.exit_code, 3);
    EXPECT_EQ(report["verdict"], "unknown");
    EXPECT_THAT(checks("skipped"), testing::Contains(HasSubstr("--even-busy")));
    EXPECT_THAT(checks("passed"), testing::Contains(HasSubstr("placements")));
    EXPECT_FALSE(exists("calls"));
  }
  check({"--even-busy"});
  EXPECT_EQ(result.exit_code, 0) << result.out;
  machine(sound_a100 + ",used=30000;" + sound_a100, a100_row(0) + a100_row(1));
  check();
  EXPECT_THAT(checks("passed"), testing::Contains(HasSubstr("load, GPU 1 alone")));
}

TEST_F(HardwareCheck, SkipsWhatTheDriverWillNotSayAndNeverPassesIt) {
  for (const auto& [card, words] : std::vector<std::pair<std::string, std::string>>{
           {sound_a100 + ",nvmlDeviceGetGpuInstancePossiblePlacements_v2=4", "run it as root"},
           {sound_a100 + ",nvmlDeviceGetGpuInstanceProfileInfoV=3", "while MIG mode is off"},
           {sound_a100 + ",compute_mode=3", "allows one process"}}) {
    machine(card, a100_row(0));
    check();
    EXPECT_EQ(result.exit_code, 0) << result.out;
    EXPECT_THAT(checks("skipped"), ElementsAre(HasSubstr(words)));
  }
}

TEST_F(HardwareCheck, WorksInASliceAndOnAnIntegratedGpu) {
  const std::string slice = with_replaced(std::regex_replace(uuid_of(0), std::regex("11"), "1a"), "GPU", "MIG");
  machine(
      with_replaced(with_replaced(sound_a100, "mig=0", "mig=1,slices=1"), "cuda_total=81153,", ""),
      with_replaced(a100_row(0), "Disabled", "Enabled"),
      "GPU 0: NVIDIA A100-SXM4-80GB (UUID: " + uuid_of(0) + ")\n  MIG 1g.10gb     Device  0: (UUID: " + slice + ")\n");
  check();
  EXPECT_EQ(result.exit_code, 0) << result.out;
  for (const char* words :
       {"load, 1g.10gb of GPU 0 alone", "catalog, 1g.10gb of GPU 0: 9728 MiB", "strict: 2 workers of 256"})
    EXPECT_THAT(checks("passed"), testing::Contains(HasSubstr(words)));

  // A Jetson's UUID has no prefix, and CUDA does not take it in a mask.
  const std::string bare = uuid_of(0).substr(4);
  machine("name=Orin (nvgpu),cuda_name=Orin,integrated=1,prefix=",
          "0, " + bare + ", Orin (nvgpu), [N/A], [N/A], [N/A], 8.6, [N/A]\n");
  check();
  EXPECT_EQ(result.exit_code, 0) << result.out;
  EXPECT_EQ(run_printing_mask({"--gpus", "1"}).out, "0");

  machine("name=NVIDIA Thor,integrated=1,prefix=,mig=0",
          "0, " + bare + ", NVIDIA Thor, [N/A], [N/A], [N/A], 8.6, Disabled\n");
  check();
  EXPECT_EQ(result.exit_code, 0) << result.out;
  EXPECT_THAT(checks("skipped"), ElementsAre(HasSubstr("no memory of their own")));
}

TEST_F(HardwareCheck, MakeRunsTheProgramAloneAndPrintsOneReport) {
  ProcessSpec spec = gpupool_spec({}, environment);
  spec.arguments = {"make",          "--silent",       "-C",
                    source_path(""), "hardware-check", "GPUPOOL=" + build_path("bin/gpupool")};
  const ProcessResult made = run_process(spec);
  EXPECT_EQ(made.exit_code, 0) << made.err;
  EXPECT_THAT(made.out, testing::AllOf(HasSubstr("570.86.15, CUDA 12.8"), HasSubstr("2 at 0, 2, 4"),
                                       HasSubstr("0 failed and 0 skipped")));

  gpus("");
  const ProcessResult none = gpupool({"hardware-check"});
  EXPECT_EQ(none.exit_code, 3);
  EXPECT_THAT(none.err, HasSubstr("there is no GPU to check"));
}

TEST(WithoutLinux, TheOneHostCommandsSaySoAndStillWriteManifests) {
  for (const Words& line : std::vector<Words>{{"run", "--dry-run", "--gpus", "0", "true"}, {"grant", "--gpus", "0"}})
    EXPECT_EQ(contains(run_gpupool(line, {}, {{"CUDA_VISIBLE_DEVICES", ""}}).err, "built for Linux"),
              !local::platform::has_linux_calls());
  EXPECT_THAT(run_gpupool({"devices", "--manifest"}).out, HasSubstr("kind: Pod"));
}

}  // namespace
}  // namespace gpupool::test
