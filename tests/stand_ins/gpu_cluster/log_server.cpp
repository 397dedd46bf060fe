#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <thread>

#include "world.hpp"

namespace stand_in {
namespace {

// The API server does not verify a kubelet's certificate unless it is told to.
SSL_CTX* self_signed_context() {
  EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
  X509* certificate = X509_new();
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 86400);
  X509_set_pubkey(certificate, key);
  X509_sign(certificate, key, EVP_sha256());
  SSL_CTX* context = SSL_CTX_new(TLS_server_method());
  SSL_CTX_use_certificate(context, certificate);
  SSL_CTX_use_PrivateKey(context, key);
  X509_free(certificate);
  EVP_PKEY_free(key);
  return context;
}

std::string log_reply(const std::string& request) {
  const std::string prefix = "GET /containerLogs/";
  if (!request.starts_with(prefix)) return "HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
  const std::string container =
      request.substr(prefix.size(), request.find_first_of("? ", prefix.size()) - prefix.size());
  const std::string body = "\x1b[1msimulated\x1b[0m log of " + container + "\nno container really ran\n";
  return "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

void answer_log_request(SSL_CTX* context, int connection) {
  SSL* tls = SSL_new(context);
  SSL_set_fd(tls, connection);
  std::array<char, 8192> request{};
  const int length = SSL_accept(tls) == 1 ? SSL_read(tls, request.data(), request.size()) : 0;
  if (length > 0) {
    const std::string reply = log_reply(std::string(request.data(), length));
    SSL_write(tls, reply.data(), static_cast<int>(reply.size()));
    SSL_shutdown(tls);
  }
  SSL_free(tls);
  close(connection);
}

}  // namespace

int serve_logs() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* plain = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, plain, size) != 0 || listen(listener, 16) != 0 || getsockname(listener, plain, &size) != 0) {
    throw std::runtime_error("cannot listen on loopback");
  }
  std::thread([listener, context = self_signed_context()] {
    while (true) {
      const int connection = accept(listener, nullptr, nullptr);
      if (connection >= 0) std::thread(answer_log_request, context, connection).detach();
    }
  }).detach();
  return ntohs(address.sin_port);
}

}  // namespace stand_in
