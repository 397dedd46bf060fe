#include "browser.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace gpupool::test {
namespace {

constexpr std::chrono::seconds time_to_show(20);

std::string all_of_selector(const std::string& selector) {
  return "[...document.querySelectorAll(" + Json(selector).dump() + ")]";
}

}  // namespace

std::string Browser::missing() {
  return find_program("chromium").empty() || find_program("chromedriver").empty()
             ? "Install Debian's chromium and chromium-driver."
             : "";
}

Browser::Browser()
    : url_(fmt::format("http://127.0.0.1:{}", free_port())),
      client_({.attempts = 1, .most_waiting = Duration(0)}),
      driver_({find_program("chromedriver"), "--port=" + url_.substr(url_.rfind(':') + 1)},
              scratch_.path("driver.log")) {
  driver_.wait_until([this] { return client_.send({.url = url_ + "/status"}).ok(); });
  // Through a pipe, Chromium ends when its driver does, however the test ends.
  std::vector<std::string> flags{"--headless",
                                 "--disable-gpu",
                                 "--disable-dev-shm-usage",
                                 "--disable-background-networking",
                                 "--disable-component-update",
                                 "--no-proxy-server",
                                 "--remote-debugging-pipe",
                                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                 "--user-data-dir=" + scratch_.path("profile")};
  if (geteuid() == 0) flags.emplace_back("--no-sandbox");
  const Json wanted{{"goog:loggingPrefs", {{"browser", "SEVERE"}}},
                    {"goog:chromeOptions", {{"binary", find_program("chromium")}, {"args", flags}}}};
  url_ += "/session";
  url_ += "/" + post("", {{"capabilities", {{"alwaysMatch", wanted}}}})["sessionId"].get<std::string>();
}

Browser::~Browser() { std::ignore = client_.send({.method = "DELETE", .url = url_}); }

Json Browser::post(const std::string& path, const Json& body) const {
  const http::Response response = client_.send(
      {.method = "POST", .url = url_ + path, .headers = {{"Content-Type", "application/json"}}, .body = body.dump()});
  if (!response.ok())
    throw std::runtime_error(fmt::format("{} {}: {}{:.600}", path, body.dump(), response.failure, response.body));
  return Json::parse(response.body)["value"];
}

void Browser::devtools(const std::string& command, const Json& parameters) const {
  post("/goog/cdp/execute", {{"cmd", command}, {"params", parameters}});
}

void Browser::open(const std::string& url) const { post("/url", {{"url", url}}); }

void Browser::back() const { post("/back", Json::object()); }

void Browser::resize(int width, int height) const {
  devtools("Emulation.setDeviceMetricsOverride",
           {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}});
}

void Browser::prefer_scheme(const std::string& light_or_dark) const {
  const Json feature{{"name", "prefers-color-scheme"}, {"value", light_or_dark}};
  devtools("Emulation.setEmulatedMedia", {{"features", Json::array({feature})}});
}

void Browser::click(const std::string& selector) const {
  std::ignore = shows(selector);
  const Json element = post("/element", {{"using", "css selector"}, {"value", selector}});
  post("/element/" + element.front().get<std::string>() + "/click", Json::object());
}

void Browser::paste(const std::string& selector, const std::string& text) const {
  click(selector);
  evaluate("document.activeElement.select()");
  devtools("Input.insertText", {{"text", text}});
}

void Browser::press(const std::string& keys) const {
  Json actions = Json::array();
  // The special keys take three bytes.
  for (std::size_t at = 0, length = 0; at < keys.size(); at += length) {
    length = keys[at] == '\xEE' ? 3 : 1;
    for (const char* type : {"keyDown", "keyUp"})
      actions.push_back({{"type", type}, {"value", keys.substr(at, length)}});
  }
  post("/actions", {{"actions", Json::array({{{"type", "key"}, {"id", "keyboard"}, {"actions", actions}}})}});
}

Json Browser::evaluate(const std::string& expression) const {
  return post("/execute/sync", {{"script", "return " + expression}, {"args", Json::array()}});
}

std::string Browser::text(const std::string& selector) const {
  return evaluate(all_of_selector(selector) + ".slice(0, 1).map((one) => one.innerText).join('')");
}

int Browser::count(const std::string& selector) const { return evaluate(all_of_selector(selector) + ".length"); }

testing::AssertionResult Browser::shows(const std::string& selector, const std::string& part) const {
  if (eventually([&] { return count(selector) > 0 && contains(text(selector), part); }, time_to_show))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the page reads:\n" << text("body").substr(0, 600);
}

testing::AssertionResult Browser::has(int wanted, const std::string& selector) const {
  if (eventually([&] { return count(selector) == wanted; }, time_to_show)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "there are " << count(selector) << " in:\n" << text("body").substr(0, 600);
}

std::vector<std::string> Browser::script_errors() const {
  std::vector<std::string> errors;
  for (const Json& entry : post("/se/log", {{"type", "browser"}})) {
    if (entry["source"] != "network") errors.push_back(entry["message"]);
  }
  return errors;
}

}  // namespace gpupool::test
