// What each path answers.
#pragma once

#include <atomic>

#include "serve/board.hpp"
#include "serve/slow_answers.hpp"

namespace gpupool::serve {

// A command's answer. This part runs in the server, and may ask Prometheus; the question that it returns may not.
using Asking = std::function<Question(const http::Incoming&)>;

struct SiteOptions {
  std::string source;  // "live", "snapshot" or "demo"
  std::string name;    // the context, or the file
  Asking plan;
  Asking size;
  Asking cost;  // these two are empty without a Prometheus
  Asking recommend;
  Duration planning_time{};
};

inline constexpr http::ServerLimits site_limits;

// It must last as long as the process.
class Site {
 public:
  Site(Board& board, SiteOptions options);

  [[nodiscard]] http::Outgoing answer(const Access& access, const http::Incoming& request);

 private:
  [[nodiscard]] SharedReply route(const http::Incoming& request);
  [[nodiscard]] SharedReply route_api(std::string_view name, const http::Incoming& request);
  [[nodiscard]] SharedReply status(const Published& published) const;
  [[nodiscard]] SharedReply ask_now(const Asking& asking, const http::Incoming& request);
  [[nodiscard]] SharedReply ask_prometheus(const Asking& asking, const http::Incoming& request);

  Board& board_;
  const SiteOptions options_;
  std::map<std::string, SharedReply, std::less<>> files_;  // by path
  SlowAnswers slow_answers_;
  std::atomic<int> questions_ = 0;  // being worked on
};

}  // namespace gpupool::serve
