#include "kube/credentials.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "doc/json.hpp"
#include "http/url.hpp"

namespace gpupool::kube {
namespace {

Error plugin_error(
    const ExecPlugin& plugin, const std::string& what,
    std::string remedy = "Log in again with your provider's tool, and check that 'kubectl get nodes' works.") {
  return {ErrorKind::environment, fmt::format("the credential plugin '{}' {}", plugin.arguments.at(0), what),
          std::move(remedy)};
}

ProcessSpec plugin_process(const ExecPlugin& plugin) {
  const bool can_ask = plugin.interactive_mode != "Never" && isatty(STDIN_FILENO) != 0;
  if (plugin.interactive_mode == "Always" && !can_ask) {
    throw plugin_error(plugin, "needs a terminal to ask for a login", "Run this with a terminal as standard input.");
  }
  Json request{{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", can_ask}}}};
  if (!plugin.cluster_info.empty()) request["spec"]["cluster"] = Json::parse(plugin.cluster_info);
  // With input piped to us, a plugin must still be able to show a device code on the terminal.
  const bool watched = can_ask || (plugin.interactive_mode != "Never" && isatty(STDERR_FILENO) != 0);
  ProcessSpec spec{.arguments = plugin.arguments,
                   .environment = plugin.environment,
                   .time_limit = std::chrono::minutes(watched ? 15 : 2),
                   .interactive = watched};
  spec.environment["KUBERNETES_EXEC_INFO"] = request.dump();
  return spec;
}

std::optional<Credentials> decode_exec_credential(const std::string& output, const std::string& api_version) {
  try {
    const doc::Stream reply = doc::parse(output, "the plugin's output");
    if (reply.root()["kind"].text() != "ExecCredential" || reply.root()["apiVersion"].text() != api_version) return {};
    const doc::Value status = reply.root()["status"];
    const std::string token = status["token"].text();
    Credentials found{.authorization = token.empty() ? "" : "Bearer " + token,
                      .certificate = status["clientCertificateData"].text(),
                      .key = status["clientKeyData"].text(),
                      .expires = parse_time(status["expirationTimestamp"].text())};
    if (found.certificate.empty() != found.key.empty() || (token.empty() && found.key.empty())) return {};
    return found;
  } catch (const Error&) {
    // The reader's complaint may quote the output, which holds the secret.
    return {};
  }
}

Credentials run_plugin(const ExecPlugin& plugin) {
  const ProcessResult result = run_process(plugin_process(plugin));
  if (result.end == ProcessResult::End::not_started) {
    throw plugin_error(plugin, "cannot be started: " + result.err,
                       plugin.install_hint.empty() ? "Install it, or put it on PATH." : plugin.install_hint);
  }
  if (result.end == ProcessResult::End::timed_out) throw plugin_error(plugin, "did not finish in time");
  if (result.exit_code != 0) {
    const std::string_view complaint = trim(result.err).substr(0, 1000);
    throw plugin_error(plugin, fmt::format("failed with exit code {}{}{}", result.exit_code,
                                           complaint.empty() ? "" : ": ", complaint));
  }
  if (auto credentials = decode_exec_credential(result.out, plugin.api_version)) return *std::move(credentials);
  throw plugin_error(
      plugin, fmt::format("did not print an ExecCredential of {} with a token or a certificate", plugin.api_version));
}

Credentials read_token_file(const Config& config) {
  std::string token = config.token;
  try {
    token = trim(read_file(config.token_file));
  } catch (const Error&) {
    if (token.empty()) throw;
  }
  if (token.empty()) throw bad_input({config.token_file}, "holds no token", "Check the kubeconfig's tokenFile.");
  // A pod's token is replaced long before it expires.
  return {.authorization = "Bearer " + token, .expires = now() + std::chrono::minutes(1)};
}

}  // namespace

Credentials obtain_credentials(const Config& config) {
  const http::Url url = http::parse_url(config.server).value_or(http::Url{});
  if (url.scheme != "https" && !http::is_loopback(url)) return {};
  if (!config.token_file.empty()) return read_token_file(config);
  if (!config.token.empty()) return {.authorization = "Bearer " + config.token};
  if (!config.username.empty()) return {.authorization = http::basic_authorization(config.username, config.password)};
  return config.exec ? run_plugin(*config.exec) : Credentials{};
}

}  // namespace gpupool::kube
