#include "http/exchange.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <exception>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "http/url.hpp"

namespace gpupool::http {
namespace {

constexpr std::size_t most_kept_bytes = std::size_t{512} << 20;
constexpr long receive_buffer_bytes = 256L << 10;

class StringList {
 public:
  void add(const std::string& line) { list_.reset(curl_slist_append(list_.release(), line.c_str())); }
  [[nodiscard]] curl_slist* get() const { return list_.get(); }

 private:
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> list_{nullptr, curl_slist_free_all};
};

// What libcurl's callbacks share.
struct Transfer {
  CURL* curl = nullptr;
  const Receiver* receiver = nullptr;
  Response response{.sent = false};
  bool begun = false;
  std::exception_ptr thrown;  // an exception must not cross libcurl's C frames

  // Whether the body goes to the receiver.
  bool begin_body() {
    if (!begun) {
      begun = true;
      long status = 0;
      curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
      response.status = static_cast<int>(status);
      if (receiver != nullptr && response.ok() && receiver->begin) receiver->begin(response);
    }
    return receiver != nullptr && response.ok();
  }
};

std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t size, Transfer* transfer) {
  const std::string_view line(bytes, size);
  if (line.starts_with("HTTP/")) transfer->response.headers.clear();
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    transfer->response.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  try {
    // The body of a watch may be long in coming.
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    if (trim(line).empty() && status >= 200) transfer->begin_body();
    return size;
  } catch (...) {
    transfer->thrown = std::current_exception();
    return 0;
  }
}

std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, Transfer* transfer) {
  try {
    if (transfer->begin_body()) {
      transfer->receiver->take({bytes, size});
    } else if (transfer->response.body.append(bytes, size).size() > most_kept_bytes) {
      transfer->response.failure = fmt::format("the reply is larger than the limit of {} MiB", most_kept_bytes >> 20);
      return 0;
    }
    return size;
  } catch (...) {
    transfer->thrown = std::current_exception();
    return 0;
  }
}

int on_connected(Transfer* transfer, char* /*remote*/, char* /*local*/, int /*remote_port*/, int /*local_port*/) {
  transfer->response.sent = true;
  return CURL_PREREQFUNC_OK;
}

void set_callbacks(CURL* curl, Transfer& transfer) {
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected);
  for (const CURLoption data : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_PREREQDATA}) {
    curl_easy_setopt(curl, data, &transfer);
  }
}

void set_pem(CURL* curl, CURLoption option, const std::string& pem) {
  if (pem.empty()) return;
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
  curl_easy_setopt(curl, option, &blob);
}

// The archive carries Debian's libcurl, which knows only Debian's path. Empty where its own choice stands.
std::string system_certificates() {
  std::string named = environment_variable("SSL_CERT_FILE").value_or("");
  if (!named.empty()) return named;
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return {};
}

void set_tls(CURL* curl, const Tls& tls) {
  curl_easy_setopt(curl, CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
  set_pem(curl, CURLOPT_CAINFO_BLOB, tls.authority);
  set_pem(curl, CURLOPT_SSLCERT_BLOB, tls.certificate);
  set_pem(curl, CURLOPT_SSLKEY_BLOB, tls.key);
  if (!tls.authority.empty() || tls.skip_verification) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  } else if (const std::string file = system_certificates(); !file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, file.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, tls.skip_verification ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, tls.skip_verification ? 0L : 2L);
}

void set_limits(CURL* curl, const Options& options, Duration time_left) {
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, receive_buffer_bytes);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(options.connect_limit.count()));
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(time_left.count()));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                   static_cast<long>(std::chrono::ceil<std::chrono::seconds>(options.silence_limit).count()));
}

std::string in_either_case(const std::string& upper_case_name) {
  const std::string value = environment_variable(upper_case_name).value_or("");
  return value.empty() ? environment_variable(lower_case(upper_case_name)).value_or("") : value;
}

// libcurl's own reading of the environment differs from kubectl's: it skips HTTP_PROXY, and proxies loopback.
std::string proxy_for(const Options& options, const Url& url) {
  if (!options.proxy.empty()) return options.proxy;
  if (bypasses_proxy(url, in_either_case("NO_PROXY"))) return {};
  return in_either_case(url.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
}

void set_proxy(CURL* curl, std::string proxy) {
  // kubectl lets a SOCKS proxy resolve names, which private clusters behind `ssh -D` rely on.
  if (proxy.starts_with("socks5://")) proxy.insert(6, "h");
  curl_easy_setopt(curl, CURLOPT_PROXY, proxy.c_str());
  curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

// libcurl verifies the URL's host, so the name to verify goes there, and the connection is diverted to the real one.
void set_address(CURL* curl, const std::string& text, const Url& url, const Tls& tls, StringList& diversions) {
  if (tls.server_name.empty() || url.scheme != "https") {
    curl_easy_setopt(curl, CURLOPT_URL, text.c_str());
    return;
  }
  const std::size_t path = std::min(text.find_first_of("/?", text.find("://") + 3), text.size());
  curl_easy_setopt(curl, CURLOPT_URL,
                   fmt::format("https://{}:{}{}", tls.server_name, url.port, text.substr(path)).c_str());
  diversions.add(fmt::format("::{}:{}", url.host, url.port));
  curl_easy_setopt(curl, CURLOPT_CONNECT_TO, diversions.get());
}

void set_message(CURL* curl, const Request& request, StringList& headers) {
  for (const auto& [name, value] : request.headers) {
    if ((name + value).find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      throw bad_input({}, fmt::format("the HTTP header {} holds a line break", name),
                      "Check the token, user name or header that it comes from.");
    }
    headers.add(name + ": " + value);
  }
  headers.add("Expect:");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("gpupool/{}", program_version()).c_str());
  // Each thread has its own connection, so HTTP/2 would add framing and share nothing.
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  // libcurl silently repeats any request that gets no reply on a connection that it has used before.
  curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, may_repeat(request) ? 0L : 1L);
  if (request.method == "GET") return;
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
}

Attempt::Trouble trouble_of(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
      return Attempt::Trouble::refused;
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_BAD_CONTENT_ENCODING:
      return Attempt::Trouble::broken;
    default:
      return Attempt::Trouble::lasting;
  }
}

Attempt failed_attempt(std::string why, bool sent = false, Attempt::Trouble trouble = Attempt::Trouble::lasting) {
  return {.response = {.failure = std::move(why), .sent = sent}, .trouble = trouble};
}

}  // namespace

bool may_repeat(const Request& request) { return request.method == "GET" || request.harmless; }

Connection::Connection(const Options& options) : options_(options) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started == CURLE_OK) curl_ = curl_easy_init();
  if (curl_ == nullptr) throw Error(ErrorKind::environment, "libcurl cannot start", "Check how it is installed.");
}

Connection::~Connection() { curl_easy_cleanup(curl_); }

Attempt Connection::exchange(const Request& request, const Receiver* receiver, Duration time_left) {
  const std::optional<Url> url = parse_url(request.url);
  if (!url || (url->scheme != "http" && url->scheme != "https")) return failed_attempt("not an http or https URL");
  const std::string proxy = proxy_for(options_, *url);
  // Checked here because libcurl's own complaint would quote the proxy's password.
  if (!proxy.empty() && !parse_url(contains(proxy, "://") ? proxy : "http://" + proxy)) {
    return failed_attempt(fmt::format("the proxy {} is not a URL", redacted(proxy)));
  }

  Transfer transfer{.curl = curl_, .receiver = receiver};
  StringList headers;
  StringList diversions;
  std::array<char, CURL_ERROR_SIZE> details{};
  const std::unique_ptr<CURL, decltype(&curl_easy_reset)> forget_these_pointers(curl_, curl_easy_reset);
  curl_easy_setopt(curl_, CURLOPT_ERRORBUFFER, details.data());
  if (options_.compress) curl_easy_setopt(curl_, CURLOPT_ACCEPT_ENCODING, "gzip");
  set_callbacks(curl_, transfer);
  set_tls(curl_, options_.tls);
  set_limits(curl_, options_, time_left);
  set_proxy(curl_, proxy);
  set_address(curl_, request.url, *url, options_.tls, diversions);
  set_message(curl_, request, headers);

  const CURLcode code = curl_easy_perform(curl_);
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  if (code == CURLE_OK) {
    transfer.begin_body();
    return {.response = std::move(transfer.response)};
  }
  std::string why = transfer.response.failure;
  if (why.empty())
    why = details[0] != '\0' && code != CURLE_COULDNT_RESOLVE_PROXY ? details.data() : curl_easy_strerror(code);
  if (!proxy.empty()) why += fmt::format(" (through the proxy {})", redacted(proxy));
  return failed_attempt(why, transfer.response.sent, trouble_of(code));
}

}  // namespace gpupool::http
