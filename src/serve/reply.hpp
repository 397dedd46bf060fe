#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/error.hpp"
#include "doc/json.hpp"
#include "serve/access.hpp"

namespace gpupool::serve {

// A reply that many visitors may be given.
class Reply {
 public:
  Reply(int status, std::string content_type, std::string body);

  [[nodiscard]] bool ok() const { return status_ == 200; }
  [[nodiscard]] const std::string& body() const { return *body_; }
  // Compressed, or as "not modified", where the request allows.
  [[nodiscard]] http::Outgoing to(const http::Incoming& request) const;

  // To bring one back from another process.
  [[nodiscard]] std::string packed() const;
  [[nodiscard]] static std::shared_ptr<const Reply> unpacked(std::string_view text);

 private:
  int status_;
  std::string content_type_;
  std::shared_ptr<const std::string> body_;
  std::string tag_;
  mutable std::once_flag compressed_once_;
  mutable std::shared_ptr<const std::string> compressed_;
};
using SharedReply = std::shared_ptr<const Reply>;

[[nodiscard]] SharedReply json_reply(const Json& document, int status = 200);
[[nodiscard]] SharedReply refusal_reply(const Refusal& refusal);
// 400 for bad input, and 503 for the rest.
[[nodiscard]] SharedReply error_reply(const Error& error);
// What `make` returns, or what it throws as a refusal.
[[nodiscard]] SharedReply reply_or_error(const std::function<SharedReply()>& make);

}  // namespace gpupool::serve
