#include <csignal>

#include "fake_host.hpp"

namespace gpupool::test {
namespace {

using Grants = FakeHost;
const std::string three_cards = "mig=0;mig=0;mig=0";

TEST_F(Grants, ReachEachReplicaOfAFlow) {
  gpus(three_cards);
  const std::string show =
      R"(command: [sh, -c, 'echo "$GPUPOOL_GPU_COUNT $VF_GPU_COUNT <${CUDA_VISIBLE_DEVICES-unset}>"'])";
  const auto result = gpupool({"run", "-f",
                               flow({"{name: big, gpu: {count: 2}, " + show + "}", "{name: cpu, " + show + "}",
                                     "{name: small, replicas: 2, gpu: {memoryGiB: 10}, " + show + "}"})});
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(
      split(trim(result.out), '\n'),
      testing::UnorderedElementsAre("[big-0] 2 2 <" + uuid_of(0) + "," + uuid_of(1) + ">", "[cpu-0] 0 0 <>",
                                    "[small-0] 1 1 <" + uuid_of(2) + ">", "[small-1] 1 1 <" + uuid_of(0) + ">"));
  EXPECT_THAT(result.err, HasSubstr("GPU 0 is shared by big-0, small-1"));
}

TEST_F(Grants, SayWhatWasAskedAndWhatWasGiven) {
  gpus("total=16384");
  const Json grant = grant_under({"--gpus", "2"});
  EXPECT_EQ(grant["requested"], 2);
  EXPECT_EQ(grant["policy"], "shared");
  EXPECT_EQ(grant["exclusive"], false);
  EXPECT_EQ(grant["host_observed"], true);
  ASSERT_EQ(grant["devices"].size(), 1U);
  EXPECT_EQ(grant["devices"][0]["uuid"], uuid_of(0));
  EXPECT_EQ(grant["devices"][0]["memory_bytes"], std::int64_t{16} << 30);
  EXPECT_EQ(grant_under(strictly({}))["exclusive"], true);
  EXPECT_EQ(gpupool(run_words({}, R"(test "$VF_GPU_GRANT_JSON" = "$GPUPOOL_GPU_GRANT_JSON")")).exit_code, 0);
}

TEST_F(Grants, AWorkerSeesExactlyItsDevicesFromZero) {
  gpus(three_cards);
  environment["CUDA_VISIBLE_DEVICES"] = "2,GPU-11,7,1";
  const auto result = gpupool({"run", "--gpus", "3", "--", "gpupool", "devices", "-o", "json"});
  const Json devices = Json::parse(result.out)["devices"];
  ASSERT_EQ(devices.size(), 2U);
  EXPECT_EQ(devices[0]["uuid"], uuid_of(2));
  EXPECT_EQ(devices[1]["uuid"], uuid_of(0));
  EXPECT_THAT(result.err, HasSubstr("'7' in CUDA_VISIBLE_DEVICES"));
  environment["CUDA_VISIBLE_DEVICES"] = "";
  EXPECT_EQ(run_printing_mask(strictly({})).exit_code, 1);
}

TEST_F(Grants, AnInheritedIndexCountsInCudasOrder) {
  gpus("name=T4;name=H100");
  driver("cuda_order=1/0");
  environment["CUDA_VISIBLE_DEVICES"] = "0";
  EXPECT_EQ(run_printing_mask({}).out, uuid_of(1));
  driver("cuInit=999");
  EXPECT_THAT(run_printing_mask({}).err, HasSubstr("device-order-assumed"));
}

TEST_F(Grants, StrictPacksExactlyAndOtherwiseStartsNothing) {
  gpus("total=11264;total=12800,used=1024,reserved=512");
  const std::string touch = "command: [sh, -c, 'echo > $T/started']";
  const std::string file =
      flow({"{name: a, replicas: 2, gpu: {memoryGiB: 4}, " + touch + "}",
            "{name: b, replicas: 4, gpu: {memoryGiB: 3}, " + touch + "}", "{name: c, " + touch + "}"});
  for (const char* variable : {"GPUPOOL_GPU_HEADROOM_BYTES", "VF_GPU_HEADROOM_BYTES"}) {
    environment[variable] = "1073741825";
    const auto refused = gpupool(strictly({"run", "-f", file}));
    EXPECT_EQ(refused.exit_code, 1);
    EXPECT_THAT(refused.err, HasSubstr("6 sharers"));
    environment[variable] = "lots";
    EXPECT_EQ(gpupool(strictly({"run", "-f", file})).exit_code, 2);
    environment[variable] = std::nullopt;
  }
  EXPECT_EQ(Json::parse(gpupool(strictly({"run", "-f", file, "--dry-run", "-o", "json"})).out)["grants"].size(), 7U);
  EXPECT_FALSE(exists("started"));
  EXPECT_EQ(gpupool(strictly({"run", "-f", file})).exit_code, 0);
  EXPECT_TRUE(exists("started"));
}

TEST_F(Grants, TheDriversReserveCountsOnOldAndNewDrivers) {
  gpus("total=12288,reserved=1024");
  for (const auto& [library, failure] :
       {std::pair("nvml", ""), std::pair("nvml", "nvmlDeviceGetMemoryInfo_v2=25"), std::pair("old_nvml", "")}) {
    libraries({library});
    driver(failure);
    EXPECT_EQ(run_printing_mask(strictly({"--gpu-memory", "10Gi"})).out, uuid_of(0)) << library;
    EXPECT_EQ(run_printing_mask(strictly({"--gpu-memory", "10241Mi"})).exit_code, 1) << library;
  }
}

TEST_F(Grants, AHostThatCannotBeReadIsNotAHostWithoutGpus) {
  gpus("");
  EXPECT_EQ(run_printing_mask(strictly({})).exit_code, 1);
  EXPECT_EQ(grant_under({})["host_observed"], true);
  gpus("mig=0");
  for (const char* call :
       {"nvmlInit_v2", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetMigMode"}) {
    for (const char* status : {"1", "2", "4", "6", "9", "10", "15", "16", "17", "18", "19", "999"}) {
      driver(std::string(call) + "=" + status);
      const auto refused = run_printing_mask(strictly({}));
      EXPECT_EQ(refused.exit_code, 3) << call << status;
      EXPECT_THAT(refused.err, HasSubstr(std::string("status ") + status));
    }
    const Json grant = grant_under({});
    EXPECT_EQ(grant["host_observed"], false);
    EXPECT_TRUE(grant["devices"].empty());
  }
  EXPECT_EQ(run_printing_mask(strictly({"--gpus", "0"})).exit_code, 0);
}

TEST_F(Grants, OneBadCardLeavesTheOthersUsable) {
  for (const std::string bad : {"nvmlDeviceGetHandleByIndex_v2=15", "nvmlDeviceGetHandleByIndex_v2=4",
                                "nvmlDeviceGetUUID=15", "nvmlDeviceGetMemoryInfo_v2=15,nvmlDeviceGetMemoryInfo=15"}) {
    gpus(bad + ";mig=0");
    const auto result = run_printing_mask(strictly({}));
    EXPECT_EQ(result.out, uuid_of(1)) << bad;
    EXPECT_THAT(result.err, HasSubstr("GPU 0 is left out"));
    EXPECT_EQ(run_printing_mask(strictly({"--gpus", "2"})).exit_code, 3) << bad;
  }
}

TEST_F(Grants, ComputeModesAreRespected) {
  std::string crowd = "processes=1";
  for (int pid = 2; pid < 40; ++pid) crowd += "/" + std::to_string(pid);
  gpus("compute_mode=2;compute_mode=3," + crowd + ";compute_mode=3");
  EXPECT_EQ(run_printing_mask({"--gpus", "3"}).out, uuid_of(2));
  EXPECT_EQ(gpupool(strictly({"run", "-f", flow({"{name: a, replicas: 2, gpu: {memoryGiB: 1}, command: ['true']}"})}))
                .exit_code,
            1);
}

TEST_F(Grants, AMigCardIsNeverAWholeDevice) {
  gpus("mig=1,slices=2;mig=0");
  EXPECT_EQ(run_printing_mask({"--gpus", "2"}).out, uuid_of(1));
  EXPECT_EQ(run_printing_mask(strictly({"--gpus", "2"})).exit_code, 1);
  environment["CUDA_VISIBLE_DEVICES"] = "MIG-1b1b";
  EXPECT_EQ(run_printing_mask({}).out, "");
  EXPECT_EQ(run_printing_mask(strictly({})).exit_code, 1);
  const Json slice = grant_under(strictly({"--gpu-memory", "8Gi"}))["devices"][0];
  EXPECT_EQ(slice["mig_uuid"], "MIG-1b1b1b1b-1b1b-1b1b-1b1b-1b1b1b1b1b1b");
  EXPECT_EQ(slice["mig_profile"], "1g.10gb");
}

TEST_F(Grants, AnIntegratedGpuTakesItsBudgetFromSystemMemory) {
  environment["GPUPOOL_GPU_HEADROOM_BYTES"] = "0";
  for (const std::string name : {"Orin (nvgpu)", "NVIDIA GB10", "NVIDIA Thor", "Known only to CUDA"}) {
    gpus("integrated=1,name=" + name);
    const auto small = run_printing_mask(strictly({"--gpu-memory", "1Mi"}));
    EXPECT_EQ(small.out, uuid_of(0)) << name;
    EXPECT_THAT(small.err, HasSubstr("system memory"));
    EXPECT_EQ(run_printing_mask(strictly({"--gpu-memory", "100Ti"})).exit_code, 1);
  }
  gpus("nvmlDeviceGetMemoryInfo_v2=3,nvmlDeviceGetMemoryInfo=3");
  EXPECT_EQ(run_printing_mask(strictly({"--gpu-memory", "1Mi"})).exit_code, 3) << "unknown memory is not the system's";
  EXPECT_EQ(run_printing_mask(strictly({})).out, uuid_of(0));
}

TEST_F(Grants, NvidiaSmiStandsInWhereNvmlIsMissing) {
  if (has_real_driver()) GTEST_SKIP() << "this machine has a driver";
  libraries({});
  EXPECT_THAT(run_printing_mask(strictly({})).err, HasSubstr("no NVIDIA driver"));
  nvidia_smi(
      "echo '0, GPU-aa, A100, 9000, 0, 9000, 8.0, Enabled'; echo '1, GPU-bb, A100, 9000, 0, 9000, 8.0, Disabled'");
  EXPECT_EQ(run_printing_mask({"--gpus", "2"}).out, "GPU-bb");
  nvidia_smi(
      "case $1 in *compute_cap*) echo 'not a valid field'; exit 2;; esac; echo '0, GPU-old, T4, 9000, 0, 9000, [N/A]'");
  EXPECT_EQ(run_printing_mask(strictly({"--gpu-memory", "1Gi"})).out, "GPU-old");
  nvidia_smi("echo '0, [N/A], Orin (nvgpu), [N/A], [N/A], [N/A], 8.7, [N/A]'");
  EXPECT_EQ(run_printing_mask({}).out, "0");
  for (const std::string code : {"0", "2", "3", "4", "6", "9", "12", "15", "255"}) {
    nvidia_smi("echo 'NVIDIA-SMI has failed'; exit " + code);
    const auto refused = run_printing_mask(strictly({}));
    EXPECT_EQ(refused.exit_code, 3) << code;
    EXPECT_THAT(refused.err, HasSubstr("NVIDIA-SMI has failed"));
  }
  nvidia_smi("exec sleep 600");
  environment["GPUPOOL_NVIDIA_SMI_TIMEOUT"] = "200ms";
  EXPECT_THAT(run_printing_mask(strictly({})).err, HasSubstr("did not answer"));
}

TEST_F(Grants, TwoLaunchersDoNotShareACardAndADeadOnesGrantFreesItself) {
  gpus("mig=0;mig=0");
  Server first = in_background(run_words(strictly({}), "echo $CUDA_VISIBLE_DEVICES > $T/first; sleep 600"));
  EXPECT_EQ(line_in("first"), uuid_of(0));
  EXPECT_EQ(run_printing_mask(strictly({})).out, uuid_of(1));
  EXPECT_EQ(run_printing_mask({"--gpus", "2"}).out, uuid_of(1));
  const auto refused = run_printing_mask(strictly({"--gpus", "2"}));
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.err, HasSubstr("process " + std::to_string(first.pid())));
  kill(first.pid(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return !first.running(); }));
  EXPECT_EQ(run_printing_mask(strictly({"--gpus", "2"})).exit_code, 0);
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path("state")));
}

TEST_F(Grants, AnotherLaunchersBudgetIsCountedOnceWhetherOrNotItIsInUseYet) {
  gpus("total=11264");
  const Server first =
      in_background(run_words(strictly({"--gpu-memory", "6Gi"}), "sleep 600 & echo $! > $T/child; wait"));
  const std::string child = line_in("child");
  for (const std::string& use : {std::string("used=0"), "used=5120,processes=" + child + ":5120"}) {
    gpus("total=11264," + use);
    EXPECT_EQ(grant_under(strictly({"--gpu-memory", "4Gi"}))["shared"], true) << use;
    EXPECT_EQ(run_printing_mask(strictly({"--gpu-memory", "4097Mi"})).exit_code, 1) << use;
    EXPECT_EQ(run_printing_mask(strictly({})).exit_code, 1) << use;
  }
  gpus("total=11264,used=1024,processes=1:1024");
  EXPECT_EQ(run_printing_mask(strictly({"--gpu-memory", "4Gi"})).exit_code, 1) << "a stranger's memory is on top";
}

TEST_F(Grants, LaunchersThatRaceGetDistinctCards) {
  gpus(three_cards);
  const ProcessResult race = run_process(
      {.arguments =
           {"sh", "-c",
            "for i in 1 2 3 4 5 6; do (gpupool run --gpu-policy strict -- sh -c 'echo $CUDA_VISIBLE_DEVICES >> $T/all; "
            "until [ $(wc -l < $T/all) = 6 ]; do sleep 0.05; done' || echo refused >> $T/all) & done; wait; sort "
            "$T/all"},
       .environment = environment});
  EXPECT_THAT(split(trim(race.out), '\n'),
              testing::UnorderedElementsAre(uuid_of(0), uuid_of(1), uuid_of(2), "refused", "refused", "refused"));
}

TEST_F(Grants, StrictDoesNotTrustAStateFolderThatOthersCanWrite) {
  gpus("mig=0");
  std::filesystem::create_directory(scratch.path("state"));
  std::filesystem::permissions(scratch.path("state"), std::filesystem::perms::all);
  EXPECT_EQ(run_printing_mask(strictly({})).exit_code, 3);
  const auto shared = run_printing_mask({});
  EXPECT_EQ(shared.out, uuid_of(0));
  EXPECT_THAT(shared.err, HasSubstr("other-runs-unknown"));
}

using GrantCheck = FakeHost;

TEST_F(GrantCheck, AShortGrantIsFatalOnlyWithoutAFallback) {
  gpus("mig=0");
  const std::string wrapped = "command: [gpupool, grant, --, echo, opened]}";
  const auto lenient = gpupool({"run", "-f", flow({"{name: a, gpu: {count: 2}, " + wrapped})});
  EXPECT_EQ(lenient.exit_code, 0);
  EXPECT_EQ(lenient.out, "[a-0] opened\n");
  EXPECT_THAT(lenient.err, HasSubstr("a-0 asked for 2 GPUs and sees 1"));
  const auto fatal = gpupool({"run", "-f", flow({"{name: a, gpu: {count: 2, fallback: none}, " + wrapped})});
  EXPECT_EQ(fatal.exit_code, 1);
  EXPECT_EQ(fatal.out, "");
  EXPECT_EQ(gpupool({"run", "-f", flow({"{name: a, gpu: {fallback: none}, " + wrapped})}).out, "[a-0] opened\n");
}

TEST_F(GrantCheck, NoticesAnotherCardOrTooSmallAOne) {
  gpus("total=8192;total=8192");
  const auto swapped = gpupool(run_words({"--fallback", "none"}, "CUDA_VISIBLE_DEVICES=1 gpupool grant"));
  EXPECT_EQ(swapped.exit_code, 1);
  EXPECT_THAT(swapped.err, HasSubstr("was granted " + uuid_of(0)));
  EXPECT_THAT(gpupool(run_words({"--gpu-memory", "10Gi"}, "gpupool grant")).err, HasSubstr("its GPU has 8 GiB"));
}

TEST_F(GrantCheck, InAPodTheCountIsTheRequest) {
  gpus("mig=1,slices=1");
  environment["GPUPOOL_GPU_FALLBACK"] = "none";
  for (const Words& present : {Words{"nvml", "cuda"}, Words{"nvml"}}) {
    if (present.size() == 1 && has_real_driver()) continue;
    libraries(present);
    environment["VF_GPU_COUNT"] = "1";
    const Json check = Json::parse(gpupool({"grant", "-o", "json"}).out);
    EXPECT_EQ(check["verdict"], "satisfied");
    EXPECT_THAT(check["devices"][0]["uuid"].get<std::string>(), testing::StartsWith("MIG-"));
    EXPECT_EQ(gpupool({"grant", "--", "sh", "-c", "exit 7"}).exit_code, 7);
    environment["VF_GPU_COUNT"] = "2";
    EXPECT_EQ(gpupool({"grant"}).exit_code, 1);
    EXPECT_EQ(gpupool({"grant", "--fallback", "cpu"}).exit_code, 0);
  }
}

TEST_F(GrantCheck, ABrokenCudaIsUnknownThoughNvmlListsTheCard) {
  gpus("mig=0");
  driver("cuInit=803");
  EXPECT_EQ(gpupool({"grant", "--fallback", "none"}).exit_code, 3);
  EXPECT_EQ(Json::parse(gpupool({"grant", "--gpus", "1", "-o", "json"}).out)["visible"], nullptr);
}

TEST_F(GrantCheck, ReadsVideoflowsRecordAndRefusesANewerOrBrokenOne) {
  gpus("mig=0");
  environment["VF_GPU_GRANT_JSON"] =
      R"({"workload_id":"w","devices":[],"exclusive":false,"requested":2,"policy":"shared"})";
  EXPECT_THAT(gpupool({"grant"}).out, HasSubstr("short: 2 GPUs requested, 1 visible"));
  environment["VF_GPU_GRANT_JSON"] = read_file(source_path("tests/fixtures/formats/grant-v1.json"));
  EXPECT_THAT(gpupool({"grant"}).out, HasSubstr("satisfied: 1 GPU requested, 1 visible"));
  for (const char* record : {R"({"schemaVersion":2,"requested":1})", "{\"requested\":", "7", "{}"}) {
    environment["VF_GPU_GRANT_JSON"] = record;
    EXPECT_EQ(gpupool({"grant"}).exit_code, 2) << record;
  }
}

}  // namespace
}  // namespace gpupool::test
