#include "http/client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <ctime>
#include <mutex>
#include <optional>
#include <thread>

#include "base/text.hpp"
#include "http/exchange.hpp"

namespace gpupool::http {
namespace {

// Retry-After is a number of seconds or a date.
std::optional<Duration> requested_pause(const Response& response) {
  constexpr std::int64_t day = 86'400;
  const std::string text = response.header("retry-after");
  std::optional<std::int64_t> seconds = parse_integer(text);
  if (!seconds) {
    const std::time_t date = curl_getdate(text.c_str(), nullptr);
    if (date < 0) return std::nullopt;
    seconds = date - std::time(nullptr);
  }
  return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, day));
}

int attempts_allowed(const Options& options, const Request& request, const Attempt& attempt) {
  const Response& response = attempt.response;
  if (attempt.trouble == Attempt::Trouble::refused) return std::min(options.attempts, 3);
  if (attempt.trouble == Attempt::Trouble::broken) return may_repeat(request) || !response.sent ? options.attempts : 1;
  if (response.status == 429) return 2 * options.attempts;
  const bool passing = response.status == 500 || (response.status >= 502 && response.status <= 504);
  return passing && may_repeat(request) ? options.attempts : 1;
}

}  // namespace

std::string Response::header(const std::string& lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found == headers.end() ? "" : found->second;
}

struct Client::State {
  Options options;
  std::mutex mutex;
  std::vector<std::unique_ptr<Connection>> idle;

  Attempt attempt(const Request& request, const Receiver* receiver, Duration time_left) {
    std::unique_lock lock(mutex);
    if (idle.empty()) idle.push_back(std::make_unique<Connection>(options));
    std::unique_ptr<Connection> connection = std::move(idle.back());
    idle.pop_back();
    lock.unlock();
    Attempt made = connection->exchange(request, receiver, time_left);
    lock.lock();
    idle.push_back(std::move(connection));
    return made;
  }
};

Client::Client(Options options) : state_(std::make_unique<State>()) { state_->options = std::move(options); }

Client::~Client() = default;

Response Client::send(const Request& request, const Receiver* receiver) const {
  using Clock = std::chrono::steady_clock;
  const Options& options = state_->options;
  const bool limited = options.time_limit > Duration(0);
  const Clock::time_point deadline = Clock::now() + options.time_limit;
  Duration waited{0};
  for (int made = 1;; ++made) {
    const Duration left = std::max(std::chrono::ceil<Duration>(deadline - Clock::now()), Duration(1));
    Attempt attempt = state_->attempt(request, receiver, limited ? left : Duration(0));
    const Duration pause =
        requested_pause(attempt.response).value_or(options.first_pause * (1 << std::min(made - 1, 4)));
    waited += pause;
    if (made >= attempts_allowed(options, request, attempt) || waited > options.most_waiting ||
        (limited && Clock::now() + pause >= deadline)) {
      return std::move(attempt.response);
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace gpupool::http
