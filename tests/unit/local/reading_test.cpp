#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "local/mask.hpp"
#include "local/nvidia_smi.hpp"

namespace gpupool::local {
namespace {

Devices smi_cards(std::string_view csv, SmiColumns columns = SmiColumns::all) {
  return std::get<Devices>(parse_nvidia_smi(csv, columns));
}

TEST(NvidiaSmi, CountsTheDriversReserveAsInUse) {
  const Devices cards = smi_cards("0, GPU-aa, NVIDIA A100, PCIe, 81920, 100, 81000, 8.0, Disabled\r\n\r\n");
  EXPECT_EQ(cards.at(0).product, "NVIDIA A100, PCIe");
  EXPECT_EQ(cards[0].memory, (DeviceMemory{std::int64_t{81920} << 20, 920 << 20}));
  EXPECT_EQ(cards[0].mig, MigState::disabled);
  EXPECT_EQ(smi_cards("0, GPU-aa, T4, 16, 1, 15, [N/A]", SmiColumns::without_compute_capability).at(0).product, "T4");
}

TEST(NvidiaSmi, ABracketedWordIsUnknownAndNeverZero) {
  for (const std::string word : {"[N/A]", "[Insufficient Permissions]", "[Unknown Error]", "[Not Supported]"}) {
    EXPECT_FALSE(smi_cards("0, GPU-aa, X, " + word + ", 0, 0, 8.7, [N/A]").at(0).memory) << word;
    EXPECT_FALSE(smi_cards("0, GPU-aa, X, 100, " + word + ", " + word + ", 8.7, [N/A]").at(0).memory) << word;
  }
  EXPECT_EQ(smi_cards("0, [N/A], Orin (nvgpu), [N/A], [N/A], [N/A], 8.7, [N/A]").at(0).id(), "0");
  EXPECT_NE(smi_cards("0, GPU-aa, X, 9, 0, 9, 8.0, [Unknown Error]").at(0).fault, "");
}

TEST(NvidiaSmi, OtherTextIsNeverAHostWithoutGpus) {
  for (const char* text : {"", "No devices were found", "Failed to initialize NVML: Driver/library version mismatch",
                           "0, GPU-aa, X, 9, 0, 9, 8.0, Disabled\n1, GPU-bb, X, 9", "0, GPU-aa, X, 9, 0, 9, 8.0, Disab",
                           "0, GPU-aa, X, 9, 0, 9, 8.0, Disabled\n1, GPU-aa, X, 9, 0, 9, 8.0, Disabled"}) {
    EXPECT_TRUE(std::holds_alternative<Unobservable>(parse_nvidia_smi(text))) << text;
  }
}

Devices two_cards_and_a_slice() {
  return with_listed_slices(
      smi_cards("0, GPU-ab01, A100, 9, 0, 9, 8.0, Enabled\n1, GPU-ab12, A100, 9, 0, 9, 8.0, Disabled"),
      "GPU 0: A100 (UUID: GPU-ab01)\n  MIG 1g.10gb     Device  0: (UUID: MIG-cd34)\n"
      "GPU 1: A100 (UUID: GPU-ab12)\n");
}

TEST(NvidiaSmi, ListsSlicesUnderTheirCard) {
  const Device slice = two_cards_and_a_slice().at(1);
  EXPECT_EQ(slice.id(), "MIG-cd34");
  EXPECT_EQ(slice.uuid, "GPU-ab01");
  EXPECT_EQ(slice.mig_profile, "1g.10gb");
}

TEST(Mask, IsReadAsCudaReadsIt) {
  const auto shown = [](const char* mask) { return mask_for(apply_mask(two_cards_and_a_slice(), mask).devices); };
  EXPECT_EQ(shown(""), "");
  EXPECT_EQ(shown("1,0"), "GPU-ab12,GPU-ab01");
  EXPECT_EQ(shown("1,-1,0"), "GPU-ab12");
  EXPECT_EQ(shown("2,0"), "");
  EXPECT_EQ(shown("1,1"), "GPU-ab12");
  EXPECT_EQ(shown("GPU-ab1,MIG-cd34"), "GPU-ab12,MIG-cd34");
  EXPECT_EQ(shown("GPU-ab"), "") << "a prefix of two UUIDs names neither";
  EXPECT_EQ(apply_mask(two_cards_and_a_slice(), "0,NoDevFiles").invalid_entry, "NoDevFiles");
  EXPECT_EQ(mask_for(apply_mask(two_cards_and_a_slice(), "0", {"ab12", "cd34"}).devices), "GPU-ab12");
}

}  // namespace
}  // namespace gpupool::local
