#pragma once

#include <gtest/gtest.h>

#include "doc/json.hpp"
#include "http/client.hpp"
#include "support/program.hpp"
#include "support/servers.hpp"

namespace gpupool::test {

// As WebDriver spells them, for `press`.
namespace keys {
inline const std::string tab = "\uE004";
inline const std::string enter = "\uE007";
inline const std::string escape = "\uE00C";
inline const std::string end = "\uE010";
inline const std::string right = "\uE014";
inline const std::string down = "\uE015";
}  // namespace keys

// Headless Chromium, driven through WebDriver. It can resolve no name. A command that fails throws.
class Browser {
 public:
  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  // What to install, or empty.
  [[nodiscard]] static std::string missing();

  void open(const std::string& url) const;
  void back() const;
  void resize(int width, int height) const;
  void prefer_scheme(const std::string& light_or_dark) const;

  // These two wait for the element. `paste` replaces what it holds.
  void click(const std::string& selector) const;
  void paste(const std::string& selector, const std::string& text) const;
  // Key by key, to whatever has the focus.
  void press(const std::string& keys) const;

  // The value of a JavaScript expression.
  Json evaluate(const std::string& expression) const;
  // What can be seen of the first such element; empty without one.
  [[nodiscard]] std::string text(const std::string& selector) const;
  [[nodiscard]] int count(const std::string& selector) const;
  // Whether, within some seconds, such an element shows that text; or there are so many.
  [[nodiscard]] testing::AssertionResult shows(const std::string& selector, const std::string& part = {}) const;
  [[nodiscard]] testing::AssertionResult has(int wanted, const std::string& selector) const;
  // Exceptions and breaches of the content security policy since the last call. Failed requests are not among them.
  [[nodiscard]] std::vector<std::string> script_errors() const;

 private:
  Json post(const std::string& path, const Json& body) const;
  void devtools(const std::string& command, const Json& parameters) const;

  Scratch scratch_;
  std::string url_;
  http::Client client_;
  Server driver_;
};

}  // namespace gpupool::test
