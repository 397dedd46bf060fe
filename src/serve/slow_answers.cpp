#include "serve/slow_answers.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "report/findings.hpp"

namespace gpupool::serve {

SharedReply SlowAnswers::get(const std::string& name, std::function<SharedReply()> work) {
  using namespace std::chrono_literals;
  constexpr std::size_t most_kept = 16;
  std::unique_lock lock(mutex_);
  std::erase_if(kept_, [](const auto& entry) { return entry.second.until <= now(); });
  if (!kept_.contains(name) && !std::exchange(is_working_, true)) {
    std::thread([this, name, work = std::move(work)] {
      const SharedReply reply = reply_or_error(work);
      const std::lock_guard held(mutex_);
      if (kept_.size() >= most_kept) kept_.erase(kept_.begin());
      kept_[name] = {reply, now() + (reply->ok() ? 600s : 15s)};
      is_working_ = false;
      done_.notify_all();
    }).detach();
  }
  if (done_.wait_for(lock, 5s, [&] { return kept_.contains(name); })) return kept_[name].reply;
  Json document = report::new_document();
  document["working"] = true;
  return json_reply(document, 202);
}

}  // namespace gpupool::serve
