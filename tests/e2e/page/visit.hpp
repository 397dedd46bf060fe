#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "browser.hpp"
#include "support/cluster_text.hpp"
#include "support/served.hpp"

namespace gpupool::test {

// One browser for the whole program, on a laptop's screen. No test may leave an error in its console.
class Visit : public testing::Test {
 protected:
  void SetUp() override {
    GPUPOOL_REQUIRE(Browser::missing());
    browser().resize(1400, 800);
  }

  void TearDown() override {
    if (!Browser::missing().empty()) return;
    EXPECT_THAT(browser().script_errors(), testing::IsEmpty());
    browser().open("about:blank");
  }

  [[nodiscard]] static const Browser& browser() {
    static const Browser one;
    return one;
  }

  [[nodiscard]] static const Served& demo() {
    static const Served one({"--demo"});
    return one;
  }

  [[nodiscard]] static std::string tile(const std::string& node) { return ".tile[data-node='" + node + "']"; }
  [[nodiscard]] static Json query() { return browser().evaluate("location.search"); }
  // A node's name, or an element's id.
  [[nodiscard]] static Json focused() {
    return browser().evaluate("document.activeElement.dataset.node || document.activeElement.id");
  }

  Scratch scratch_;
};

}  // namespace gpupool::test
