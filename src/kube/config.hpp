#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "http/client.hpp"

namespace gpupool::kube {

// A credential plugin, as EKS, GKE and AKS use.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> arguments;  // the command first
  EnvironmentChanges environment;
  std::string install_hint;
  std::string interactive_mode;  // Never, IfAvailable or Always
  std::string cluster_info;      // JSON, where the plugin asks for it
};

struct Impersonation {
  std::string user;
  std::string uid;
  std::vector<std::string> groups;
  http::Pairs extra;
};

// How to reach one API server, and as whom.
struct Config {
  std::string server;  // without a final slash
  std::string context;
  std::string ns = "default";
  http::Options transport;
  std::string token;
  std::string token_file;  // read again when the server refuses the token, since such files rotate
  std::string username;
  std::string password;
  std::optional<ExecPlugin> exec;
  Impersonation as;
};

// kubectl's flags. Empty means not given.
struct ConfigFlags {
  std::string kubeconfig;
  std::string context;
  std::string cluster;
  std::string user;
  std::string server;
  std::string token;
  std::string certificate_authority;
  std::string client_certificate;
  std::string client_key;
  std::string tls_server_name;
  bool insecure_skip_tls_verify = false;
  Impersonation as;
  Duration request_timeout{0};
  std::string service_account_folder = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// By kubectl's rules: --kubeconfig, else the files of KUBECONFIG merged, else ~/.kube/config, else the pod's service
// account. Nothing when none of them names a server. Runs no plugin and opens no connection.
[[nodiscard]] std::optional<Config> load_config(const ConfigFlags& flags);

}  // namespace gpupool::kube
