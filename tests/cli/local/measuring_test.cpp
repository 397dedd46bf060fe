#include <set>

#include "fake_host.hpp"

namespace gpupool::test {
namespace {

using Measuring = FakeHost;

TEST_F(Measuring, DevicesPrintsEveryProperty) {
  gpus("mig=0,total=40960,used=1536");
  const std::string expected =
      "device                      NVIDIA A100\nordinal                     0\nUUID                        " +
      uuid_of(0) + R"(
MIG                         disabled
compute capability          8.6
integrated with the CPU     no
streaming multiprocessors   108
max resident threads/SM     2048
registers per SM            65536
shared memory per SM        164 KiB
L2 cache                    40960 KiB
device memory (total)       40.0 GiB
device memory (free now)    38.5 GiB
copy engines                3
concurrent kernels          yes
managed memory              no
)";
  EXPECT_EQ(gpupool({"devices"}).out, expected);
  libraries({"nvml", "old_cuda"});
  EXPECT_EQ(gpupool({"devices"}).out, expected);
}

TEST_F(Measuring, DevicesTellsSlicesFromCardsAndLeavesGapsUnknown) {
  gpus("mig=1,slices=1;name=L4");
  driver("cuDevicePrimaryCtxRetain=46");
  const Json devices = Json::parse(gpupool({"devices", "-o", "json"}).out)["devices"];
  EXPECT_EQ(devices[0]["mig"], "enabled");
  EXPECT_EQ(devices[0]["migProfile"], "1g.10gb");
  EXPECT_EQ(devices[0]["uuid"], "MIG-1a1a1a1a-1a1a-1a1a-1a1a-1a1a1a1a1a1a");
  EXPECT_EQ(devices[1]["mig"], "unsupported");
  EXPECT_EQ(devices[1]["freeMemoryBytes"], nullptr);
  driver("nvmlInit_v2=9");
  EXPECT_EQ(Json::parse(gpupool({"devices", "-o", "json"}).out)["devices"][1]["mig"], "unknown");
}

TEST_F(Measuring, WithoutAWorkingDriverBothExitThree) {
  const auto expect_three = [&](const std::string& cause) {
    for (const char* command : {"devices", "load"}) {
      const auto result = gpupool({command});
      EXPECT_EQ(result.exit_code, 3) << command << ": " << cause;
      EXPECT_EQ(result.out, "");
      EXPECT_THAT(result.err, HasSubstr(cause));
    }
  };
  gpus("");
  expect_three("no CUDA device is visible");
  gpus("mig=0");
  for (const std::string status : {"3", "34", "46", "802", "803", "804", "805", "999"}) {
    driver("cuInit=" + status);
    expect_three(" " + status + ")");
  }
  libraries({});
  if (!has_real_driver()) expect_three("no NVIDIA driver was found");
}

TEST_F(Measuring, LoadLaunchesTheSameWorkTenTimes) {
  gpus("mig=0");
  driver("log=" + scratch.path("calls"));
  EXPECT_THAT(gpupool({"load", "mine"}).out, testing::MatchesRegex("mine: no error, [0-9]+ ms\n"));
  const Words calls = split(line_in("calls"), '\n');
  EXPECT_THAT(calls, testing::Contains(HasSubstr("cuLaunchKernel")).Times(10));
  EXPECT_THAT(calls, testing::Contains(HasSubstr("cuLaunchKernel 1024x256x200000")).Times(10));
  EXPECT_EQ(gpupool({"load", "--device", "1"}).exit_code, 2);
}

TEST_F(Measuring, CopiesAreProcessesThatStartTogetherAfterTheRunAlone) {
  gpus("mig=0");
  driver("log=" + scratch.path("calls"));
  const Json result = Json::parse(gpupool({"load", "--copies", "4", "-o", "json"}).out);
  double sum = 0;
  for (const Json& time : result["copiesMilliseconds"]) sum += time.get<double>();
  EXPECT_EQ(result["copiesMilliseconds"].size(), 4U);
  EXPECT_DOUBLE_EQ(result["slowdown"].get<double>(), sum / 4 / result["milliseconds"].get<double>());

  std::string order;
  std::set<std::string> processes;
  for (const std::string& call : split(line_in("calls"), '\n')) {
    processes.insert(call.substr(0, call.find(' ')));
    if (contains(call, "cuMemAlloc")) order += 'r';
    if (contains(call, "cuLaunchKernel") && !order.ends_with('L')) order += 'L';
  }
  EXPECT_EQ(order, "rLrrrrL");
  EXPECT_EQ(processes.size(), 5U);
}

TEST_F(Measuring, LoadPrintsNoTimeForWorkThatWentWrong) {
  gpus("mig=0");
  for (const auto& [failure, exit_code, cause] :
       std::vector<std::tuple<std::string, int, std::string>>{{"wrong_thread=131071", 4, "thread 131071 gave"},
                                                              {"cuDevicePrimaryCtxRetain=46", 3, "compute mode"},
                                                              {"cuCtxSetCurrent=201", 4, "cuCtxSetCurrent"},
                                                              {"cuMemAlloc_v2=2", 4, "memory is full"},
                                                              {"cuModuleLoadDataEx=209", 3, "compute capability"},
                                                              {"cuModuleLoadDataEx=218", 4, "ptxas says no"},
                                                              {"cuModuleLoadDataEx=221", 3, "ptxjitcompiler"},
                                                              {"cuModuleLoadDataEx=222", 3, "Upgrade"},
                                                              {"cuModuleLoadDataEx=223", 3, "CUDA_DISABLE_PTX_JIT"},
                                                              {"cuModuleGetFunction=500", 3, "cuModuleGetFunction"},
                                                              {"cuDeviceGet=101", 4, "cuDeviceGet"},
                                                              {"cuLaunchKernel=1", 4, "cuLaunchKernel"},
                                                              {"cuCtxSynchronize=700", 4, " 700)"},
                                                              {"cuCtxSynchronize=702", 4, "watchdog"},
                                                              {"cuCtxSynchronize=719", 4, " 719)"},
                                                              {"cuMemcpyDtoH_v2=999", 4, "CUDA status 999"}}) {
    driver(failure);
    const auto result = gpupool({"load", "--copies", "2"});
    EXPECT_EQ(result.exit_code, exit_code) << failure;
    EXPECT_EQ(result.out, "") << failure;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

TEST_F(Measuring, ManifestsNeedNoDriverAndAskForOneUnitAPod) {
  libraries({});
  const auto printed = [&](Words words) {
    const ProcessResult manifest = gpupool(std::move(words));
    const doc::Stream stream = doc::parse(manifest.out, "manifest");
    return doc::to_json(stream.root());
  };
  const Json pod = printed({"devices", "--manifest", "--image", "example.com/g:1", "-n", "ml"});
  EXPECT_EQ(pod["kind"], "Pod");
  EXPECT_EQ(pod["metadata"]["namespace"], "ml");
  EXPECT_EQ(pod["spec"]["containers"][0]["command"], Json::array({"gpupool", "devices"}));
  EXPECT_EQ(pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], 1);
  const Json job = printed({"load", "--manifest", "--copies", "4", "--gpu-resource-name", "nvidia.com/mig-1g.10gb"});
  EXPECT_EQ(job["spec"]["parallelism"], 4);
  EXPECT_EQ(job["spec"]["completions"], 4);
  EXPECT_EQ(job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/mig-1g.10gb"], 1);
  EXPECT_EQ(gpupool({"load", "--image", "x"}).exit_code, 2);
}

std::string toolkit_path(const std::string& relative) {
  return environment_variable("CUDA_HOME").value_or("/usr/local/cuda") + "/" + relative;
}

TEST(CudaToolkit, AgreesWithOurDeclarations) {
  if (!std::filesystem::exists(toolkit_path("include/cuda.h"))) GTEST_SKIP() << "no CUDA toolkit";
  const auto compiled =
      run_process({.arguments = {"c++", "-std=c++20", "-fsyntax-only", "-I", toolkit_path("include"), "-I",
                                 source_path("src"), source_path("tests/stand_ins/nvidia/against_cuda_h.cpp")}});
  EXPECT_EQ(compiled.exit_code, 0) << compiled.err;
}

TEST(CudaToolkit, AssemblesOurKernel) {
  if (!std::filesystem::exists(toolkit_path("bin/ptxas"))) GTEST_SKIP() << "no CUDA toolkit";
  const Scratch scratch;
  for (const std::string architecture : {"sm_75", "sm_80", "sm_87", "sm_90"}) {
    const auto assembled =
        run_process({.arguments = {toolkit_path("bin/ptxas"), "--warning-as-error", "-arch=" + architecture,
                                   source_path("src/local/data/spin.ptx"), "-o", scratch.path("spin.cubin")}});
    EXPECT_EQ(assembled.exit_code, 0) << architecture << assembled.err;
  }
}

}  // namespace
}  // namespace gpupool::test
