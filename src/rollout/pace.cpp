#include "rollout/pace.hpp"

#include <algorithm>
#include <thread>

namespace gpupool::rollout {
namespace {

constexpr int tries_for_one_call = 4;
constexpr int tries_for_one_write = 10;

void pause_after_try(int tries) { std::this_thread::sleep_for(Duration(50) * tries * tries); }

}  // namespace

Duration Timer::elapsed() const {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - start_);
}

void Timer::sleep(Duration time) { std::this_thread::sleep_for(time); }

Duration poll_interval(Duration waited) { return std::clamp(waited / 10, Duration(100), Duration(2000)); }

bool is_transient(const kube::Reply& reply) { return reply.lost() || reply.status == 429 || reply.status >= 500; }

kube::Reply persistently(const std::function<kube::Reply()>& call) {
  for (int tries = 1;; ++tries) {
    kube::Reply reply = call();
    if (!is_transient(reply) || tries == tries_for_one_call) return reply;
    pause_after_try(tries);
  }
}

kube::Listing list_persistently(const kube::Client& client, const std::string& collection,
                                const kube::ListOptions& options) {
  kube::Listing listing;
  listing.reply = persistently([&] {
    listing = client.list(collection, options);
    return listing.reply;
  });
  return listing;
}

kube::Listing must_list(const kube::Client& client, const std::string& collection, const kube::ListOptions& options,
                        std::string_view doing) {
  kube::Listing listing = list_persistently(client, collection, options);
  if (!listing.reply.ok() && listing.reply.status != 404) throw listing.reply.error(doing);
  return listing;
}

doc::Stream must_get(const kube::Client& client, const std::string& path, std::string_view doing) {
  const kube::Reply reply = persistently([&] { return client.get(path); });
  if (reply.status == 404) return {};
  if (!reply.ok()) throw reply.error(doing);
  return reply.document;
}

void until_written(const std::function<std::optional<kube::Reply>()>& attempt, std::string_view doing) {
  for (int tries = 1;; ++tries) {
    const std::optional<kube::Reply> reply = attempt();
    if (!reply || reply->ok()) return;
    if ((reply->status != 409 && !is_transient(*reply)) || tries == tries_for_one_write) throw reply->error(doing);
    pause_after_try(std::min(tries, tries_for_one_call));
  }
}

}  // namespace gpupool::rollout
