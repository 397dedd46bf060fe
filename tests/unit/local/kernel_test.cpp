#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <sstream>

#include "base/text.hpp"
#include "local/load.hpp"
#include "local_data.hpp"

namespace gpupool::local {
namespace {

// Runs one thread of our kernel, since no GPU is at hand to. It knows only the instructions that the kernel uses.
class PtxThread {
 public:
  explicit PtxThread(std::map<std::string, std::int64_t> inputs) : values_(std::move(inputs)) {
    for (std::string line : split(embedded::spin_ptx(), '\n')) {
      if (line.ends_with(':')) labels_[line.substr(0, line.size() - 1)] = code_.size();
      if (!line.ends_with(';') || trim(line).starts_with('.')) continue;
      std::erase_if(line, [](char c) { return contains(",;[]", {&c, 1}); });
      code_.push_back(split(trim(line), ' '));
    }
  }

  std::map<std::int64_t, float> run() {
    for (std::size_t next = 0; code_.at(next)[0] != "ret";) {
      const std::vector<std::string>& words = code_[next++];
      const bool guarded = words[0].starts_with('@');
      if (guarded && value(words[0].substr(1)) == 0) continue;
      if (words[guarded ? 1 : 0] == "bra") {
        next = labels_.at(words.back());
      } else if (words[0] == "st.global.f32") {
        stores_[value(words[1])] = real(words[2]);
      } else {
        values_[words[1]] = result_of(words);
      }
    }
    return stores_;
  }

 private:
  [[nodiscard]] std::int64_t value(const std::string& word) const {
    if (word.starts_with("0f")) return std::stoll(word.substr(2), nullptr, 16);
    const auto literal = parse_integer(word);
    return literal ? *literal : values_.at(word);
  }
  [[nodiscard]] float real(const std::string& word) const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(value(word)));
  }

  [[nodiscard]] std::int64_t result_of(const std::vector<std::string>& w) const {
    const auto bits = [](float x) { return std::bit_cast<std::uint32_t>(x); };
    if (w[0].starts_with("ld.param") || w[0] == "mov.u32" || w[0] == "cvta.to.global.u64") return value(w[2]);
    if (w[0] == "add.s32" || w[0] == "add.s64") return value(w[2]) + value(w[3]);
    if (w[0] == "mul.wide.s32") return value(w[2]) * value(w[3]);
    if (w[0] == "mad.lo.s32") return value(w[2]) * value(w[3]) + value(w[4]);
    if (w[0] == "setp.lt.s32") return value(w[2]) < value(w[3]) ? 1 : 0;
    if (w[0] == "cvt.rn.f32.s32") return bits(static_cast<float>(value(w[2])));
    if (w[0] == "mul.rn.f32") return bits(real(w[2]) * real(w[3]));
    if (w[0] == "fma.rn.f32") return bits(std::fma(real(w[2]), real(w[3]), real(w[4])));
    throw std::runtime_error("unknown instruction " + w[0]);
  }

  std::map<std::string, std::int64_t> values_;
  std::map<std::string, std::size_t> labels_;
  std::vector<std::vector<std::string>> code_;
  std::map<std::int64_t, float> stores_;
};

float spun(int thread, int steps) {
  float x = static_cast<float>(thread) * 1e-6F;
  for (int step = 0; step < steps; ++step) x = std::fma(x, 1.000001F, 0.5F);
  return x;
}

TEST(LoadKernel, EachThreadStoresItsOwnChainOfMultiplyAdds) {
  for (const int thread : {0, 257, 262'143}) {
    for (const int steps : {0, 1, 4, 7, 1002}) {
      PtxThread ptx({{"results", 4096},
                     {"steps", steps},
                     {"%ctaid.x", thread / 256},
                     {"%ntid.x", 256},
                     {"%tid.x", thread % 256}});
      EXPECT_EQ(ptx.run(), (std::map<std::int64_t, float>{{4096 + std::int64_t{4} * thread, spun(thread, steps)}}));
    }
  }
}

TEST(LoadKernel, TheCheckTakesEveryThreadsTrueResultAndNoOther) {
  std::vector<float> results;
  for (int thread = 0; thread < 262'144; thread += 8191) results.push_back(spun(thread, load_steps));
  EXPECT_FALSE(wrong_load_output(results));
  for (const float wrong :
       {0.0F, spun(0, load_steps - 1), spun(0, load_steps + 1), std::numeric_limits<float>::quiet_NaN()}) {
    results.back() = wrong;
    EXPECT_TRUE(wrong_load_output(results)) << wrong;
  }
}

}  // namespace
}  // namespace gpupool::local
