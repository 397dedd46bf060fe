#include "http/server.hpp"

#include <fmt/core.h>
#include <microhttpd.h>
#include <netdb.h>
#include <sys/socket.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpupool::http {
namespace {

using Fields = std::map<std::string, std::string>;

MHD_Result add_header(void* fields, MHD_ValueKind /*kind*/, const char* name, const char* value) {
  const auto [entry, is_new] = static_cast<Fields*>(fields)->try_emplace(lower_case(name));
  entry->second.append(is_new ? "" : ", ").append(value == nullptr ? "" : value);
  return MHD_YES;
}

MHD_Result add_parameter(void* fields, MHD_ValueKind /*kind*/, const char* name, const char* value) {
  (*static_cast<Fields*>(fields))[name] = value == nullptr ? "" : value;
  return MHD_YES;
}

MHD_Result send_reply(MHD_Connection* connection, const Outgoing& reply) {
  using Body = std::shared_ptr<const std::string>;
  auto body = std::make_unique<Body>(reply.body ? reply.body : std::make_shared<std::string>());
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer_with_free_callback_cls((*body)->size(), const_cast<char*>((*body)->data()),
                                                             [](void* held) { delete static_cast<Body*>(held); },
                                                             body.get()),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  std::ignore = body.release();
  for (const auto& [name, value] : reply.headers) MHD_add_response_header(response.get(), name.c_str(), value.c_str());
  return MHD_queue_response(connection, static_cast<unsigned>(reply.status), response.get());
}

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

}  // namespace

// The open connections, with the one to close first at the front.
class OpenConnections {
 public:
  explicit OpenConnections(std::size_t most) : most_(most) {}

  void add(MHD_Connection* connection) {
    const std::lock_guard lock(mutex_);
    if (open_.size() >= most_) {
      shutdown(socket_of(open_.front()), SHUT_RDWR);
      open_.erase(open_.begin());
    }
    open_.push_back(connection);
  }
  void renew(MHD_Connection* connection) {
    const std::lock_guard lock(mutex_);
    if (std::erase(open_, connection) > 0) open_.push_back(connection);
  }
  void remove(MHD_Connection* connection) {
    const std::lock_guard lock(mutex_);
    std::erase(open_, connection);
  }

 private:
  std::size_t most_;
  std::mutex mutex_;
  std::vector<MHD_Connection*> open_;
};

std::string Incoming::header(const std::string& lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found == headers.end() ? "" : found->second;
}

std::string Incoming::parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

struct Server::State {
  ServerLimits limits;
  Handler handler;
  OpenConnections connections;
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon{nullptr, MHD_stop_daemon};

  struct Exchange {
    Incoming request;
    std::size_t received = 0;
  };

  // Called for the head, for each piece of the body, and at the end.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path, const char* method,
                               const char* /*version*/, const char* bytes, std::size_t* size, void** slot) {
    State& state = *static_cast<State*>(self);
    const std::size_t most = state.limits.body_bytes;
    // A client that is still sending does not read a refusal, so a body somewhat over the limit is read and dropped.
    const std::size_t most_to_drop = 64 * most;
    if (*slot == nullptr) {
      auto* exchange = new Exchange{{.method = method, .path = path}};
      *slot = exchange;
      Incoming& request = exchange->request;
      MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &request.headers);
      MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request.query);
      const auto stated = static_cast<std::size_t>(parse_integer(request.header("content-length")).value_or(0));
      request.is_too_large = stated > most;
      const bool refuse_now = stated > most_to_drop || (request.is_too_large && request.headers.contains("expect"));
      return refuse_now ? send_reply(connection, state.handler(request)) : MHD_YES;
    }
    Exchange& exchange = *static_cast<Exchange*>(*slot);
    if (*size == 0) {
      state.connections.renew(connection);
      return send_reply(connection, state.handler(exchange.request));
    }
    exchange.received += *size;
    exchange.request.is_too_large |= exchange.received > most;
    exchange.request.is_too_large ? exchange.request.body.clear() : void(exchange.request.body.append(bytes, *size));
    *size = 0;
    return exchange.received > most_to_drop ? MHD_NO : MHD_YES;
  }

  static void on_done(void* /*self*/, MHD_Connection* /*connection*/, void** slot, MHD_RequestTerminationCode /*why*/) {
    delete static_cast<Exchange*>(std::exchange(*slot, nullptr));
  }

  static void on_connection(void* self, MHD_Connection* connection, void** /*slot*/,
                            MHD_ConnectionNotificationCode what) {
    OpenConnections& connections = static_cast<State*>(self)->connections;
    what == MHD_CONNECTION_NOTIFY_STARTED ? connections.add(connection) : connections.remove(connection);
  }
};

Server::Server(const std::string& host, const std::string& port, const ServerLimits& limits, Handler handler)
    : state_(new State{limits, std::move(handler), OpenConnections(limits.connections)}) {
  const auto failure = [&](const char* cause) {
    return Error(ErrorKind::environment, fmt::format("cannot listen on {} at port {}: {}", host, port, cause),
                 "Give another address to --listen; port 0 takes a free one.");
  };
  const addrinfo wanted{.ai_family = host == "localhost" ? AF_INET : AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found)) throw failure(gai_strerror(code));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL | MHD_USE_ITC |
                         (address->ai_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0);
  // Those that we have shut down count until their threads end.
  const auto most_connections = static_cast<unsigned>(8 * limits.connections);
  State* const state = state_.get();
  state->daemon.reset(MHD_start_daemon(
      flags, 0, nullptr, nullptr, State::on_request, state, MHD_OPTION_SOCK_ADDR, address->ai_addr,
      MHD_OPTION_CONNECTION_LIMIT, most_connections, MHD_OPTION_CONNECTION_TIMEOUT,
      static_cast<unsigned>(whole_seconds(limits.silence)), MHD_OPTION_NOTIFY_COMPLETED, State::on_done, state,
      MHD_OPTION_NOTIFY_CONNECTION, State::on_connection, state, MHD_OPTION_END));
  if (!state->daemon) throw failure(std::strerror(errno));
}

Server::~Server() = default;

int Server::port() const { return MHD_get_daemon_info(state_->daemon.get(), MHD_DAEMON_INFO_BIND_PORT)->port; }

std::string deflated(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(),
            Z_BEST_SPEED);
  return packed.substr(0, size);
}

}  // namespace gpupool::http
