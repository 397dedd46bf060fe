#include "support/control_plane.hpp"

#include <fmt/core.h>

#include <list>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "http/url.hpp"
#include "kube/replies.hpp"
#include "support/program.hpp"

namespace gpupool::test {
namespace {

using Words = std::vector<std::string>;

Words command_line(const std::string& program, Words flags, const std::string& feature_gates = {},
                   const Words& more = {}) {
  flags.insert(flags.begin(), find_program(program));
  if (!feature_gates.empty()) flags.push_back("--feature-gates=" + feature_gates);
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

void run_openssl(Words arguments) {
  const ProcessResult result = run_process({.arguments = command_line("openssl", std::move(arguments))});
  if (result.exit_code != 0) throw std::runtime_error("openssl: " + result.err);
}

// Over a connection that stays open: fixtures need no care for lost replies, and make thousands of writes.
kube::Reply write_fixture(const kube::Client& client, const std::string& method, const std::string& path,
                          const Json& body) {
  const http::Request request{
      .method = method,
      .url = path,
      .headers = {{"Content-Type", method == "PATCH" ? "application/merge-patch+json" : "application/json"}},
      .body = body.dump(),
      .harmless = true};
  return kube::interpret(client.config(), request, client.send(request));
}

void require_success(const kube::Reply& reply) {
  if (!reply.ok()) throw reply.error(reply.request);
}

// Owners before what they own, so that no controller makes it again.
std::vector<kube::Resource> kinds_to_clear() {
  const std::string dra = "resource.k8s.io/v1";
  const std::string storage = "storage.k8s.io/v1";
  return {{"autoscaling/v2", "horizontalpodautoscalers"},
          {"batch/v1", "cronjobs"},
          {"batch/v1", "jobs"},
          {"apps/v1", "deployments"},
          {"apps/v1", "replicasets"},
          {"apps/v1", "statefulsets"},
          {"apps/v1", "daemonsets"},
          {"apps/v1", "controllerrevisions"},
          {"v1", "pods"},
          {"v1", "nodes", false},
          {"v1", "resourcequotas"},
          {"v1", "limitranges"},
          {"v1", "configmaps"},
          {"v1", "persistentvolumeclaims"},
          {"v1", "persistentvolumes", false},
          {storage, "storageclasses", false},
          {storage, "csidrivers", false},
          {storage, "csinodes", false},
          {storage, "csistoragecapacities"},
          {storage, "volumeattachments", false},
          {"v1", "events"},
          {"policy/v1", "poddisruptionbudgets"},
          {"node.k8s.io/v1", "runtimeclasses", false},
          {dra, "resourceclaimtemplates"},
          {dra, "resourceclaims"},
          {dra, "resourceslices", false},
          {dra, "deviceclasses", false}};
}

std::vector<kube::Resource> custom_kinds(const kube::Client& client) {
  std::vector<kube::Resource> kinds;
  const kube::Listing definitions = client.list("/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
  for (const doc::Value definition : definitions.items) {
    const doc::Value spec = definition["spec"];
    kinds.push_back({spec["group"].text() + "/" + spec["versions"].items().at(0)["name"].text(),
                     spec["names"]["plural"].text(), spec["scope"].text() == "Namespaced"});
  }
  return kinds;
}

Json delete_at_once() {
  return {
      {"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"gracePeriodSeconds", 0}, {"propagationPolicy", "Background"}};
}

// Whether there was nothing to remove.
bool remove_all_of(const kube::Client& client, const kube::Resource& kind) {
  const kube::Listing listing = client.list(kind.path(), {.metadata_only = true, .page_size = 0});
  bool none = true;
  for (const doc::Value item : listing.items) {
    const std::string ns = item["metadata"]["namespace"].text();
    const std::string name = item["metadata"]["name"].text();
    const bool servers_own = name == "extension-apiserver-authentication" || name.starts_with("kube-apiserver-");
    if (ns == "kube-system" && servers_own) continue;
    if (item["metadata"]["finalizers"]) {
      write_fixture(client, "PATCH", kind.path(ns, name), {{"metadata", {{"finalizers", nullptr}}}});
    }
    write_fixture(client, "DELETE", kind.path(ns, name), delete_at_once());
    none = false;
  }
  return none;
}

}  // namespace

struct ControlPlane::State {
  Scratch folder;
  int port = free_port();
  std::list<Server> servers;
  Words api_server_command;
  std::optional<Server> api_server;
  std::optional<kube::Client> client;
  std::mutex mutex;
  std::set<std::string> namespaces{"default"};
  std::set<std::string> created;  // paths of objects that `clear` would not find by their kind

  Server& start(const Words& words) {
    const std::string name = words[0].substr(words[0].rfind('/') + 1);
    return servers.emplace_front(words, folder.path(name + ".log"));
  }

  // One EC key serves TLS, client certificates and service accounts: the server's own RSA keys take seconds to make.
  void make_keys() const {
    run_openssl({"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "30",
                 "-subj", "/CN=gpupool-test", "-addext", "subjectAltName=IP:127.0.0.1,DNS:kubernetes", "-keyout",
                 folder.path("server.key"), "-out", folder.path("server.crt")});
    std::string tokens = fmt::format("{},{},1,system:masters\n", token(admin), admin);
    for (const char* user : {nobody, reader, writer}) tokens += fmt::format("{0},{1},{1}\n", token(user), user);
    folder.write("tokens.csv", tokens);
  }

  std::string start_etcd() {
    std::string url = fmt::format("http://127.0.0.1:{}", free_port());
    const std::string peer = fmt::format("http://127.0.0.1:{}", free_port());
    const http::Client probe({.attempts = 1});
    start(command_line("etcd", {"--data-dir=" + folder.path("etcd"), "--listen-client-urls=" + url,
                                "--advertise-client-urls=" + url, "--listen-peer-urls=" + peer,
                                "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
                                "--unsafe-no-fsync", "--heartbeat-interval=20", "--election-timeout=100"}))
        .wait_until([&] { return probe.send({.url = url + "/health"}).ok(); });
    return url;
  }

  void start_api_server(const ControlPlaneOptions& options, const std::string& etcd) {
    const std::string key = folder.path("server.key");
    const std::string certificate = folder.path("server.crt");
    Words flags{"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                fmt::format("--secure-port={}", port), "--cert-dir=" + folder.path(), "--tls-cert-file=" + certificate,
                "--tls-private-key-file=" + key, "--client-ca-file=" + certificate,
                "--token-auth-file=" + folder.path("tokens.csv"), "--authorization-mode=RBAC",
                "--service-account-key-file=" + certificate, "--service-account-signing-key-file=" + key,
                "--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=10.96.0.0/16",
                "--endpoint-reconciler-type=none", "--kubelet-preferred-address-types=InternalIP",
                "--allow-privileged=true",
                // These wait for a kubelet or a controller that is not there.
                contains(options.admission_plugins, "ServiceAccount")
                    ? "--disable-admission-plugins=TaintNodesByCondition"
                    : "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"};
    // This one does nothing in a namespace without its annotation.
    flags.emplace_back("--enable-admission-plugins=PodNodeSelector");
    if (!options.admission_plugins.empty()) flags.back() += "," + options.admission_plugins;
    api_server_command = command_line("kube-apiserver", flags, options.feature_gates, options.api_server_flags);
    run_api_server();
  }

  void run_api_server() {
    kube::Config config = client->config();
    config.transport.attempts = 1;
    const kube::Client probe(config);
    api_server.emplace(api_server_command, folder.path("kube-apiserver.log")).wait_until([&] {
      return probe.send({.url = "/readyz"}).ok() && probe.send({.url = "/api/v1/namespaces/default"}).ok();
    });
  }

  void make_namespace(const std::string& ns) {
    const std::lock_guard lock(mutex);
    if (namespaces.insert(ns).second)
      write_fixture(*client, "POST", "/api/v1/namespaces", {{"metadata", {{"name", ns}}}});
  }

  [[nodiscard]] kube::Resource resource_of(const std::string& api_version, const std::string& kind) const {
    std::optional<kube::Resource> resource;
    // A new definition takes a moment to be served.
    if (eventually([&] { return (resource = client->discover(api_version, kind)).has_value(); }, Duration(30'000))) {
      return *resource;
    }
    throw std::runtime_error(fmt::format("the server has no kind {} in {}", kind, api_version));
  }
};

ControlPlane::ControlPlane(const ControlPlaneOptions& options) : state_(std::make_unique<State>()) {
  state_->make_keys();
  state_->client.emplace(kube::load_config({.kubeconfig = kubeconfig()}).value());
  const std::string etcd = state_->start_etcd();
  if (options.fill_store) options.fill_store(etcd);
  state_->start_api_server(options, etcd);
  Words flags{"--kubeconfig=" + kubeconfig(), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000",
              "--kube-api-burst=1000"};
  if (options.scheduler)
    state_->start(command_line("kube-scheduler", flags, options.feature_gates, options.scheduler_flags));
  if (options.controllers.empty()) return;
  flags.push_back("--controllers=" + options.controllers);
  state_->start(command_line("kube-controller-manager", flags, options.feature_gates, options.controller_flags));
}

ControlPlane::~ControlPlane() = default;

void ControlPlane::stop_api_server() const { state_->api_server.reset(); }

void ControlPlane::start_api_server() const { state_->run_api_server(); }

std::string ControlPlane::missing() {
  return missing_programs(
      {"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl", "openssl"});
}

ControlPlane& ControlPlane::shared(const ControlPlaneOptions& options) {
  static ControlPlane instance(options);
  return instance;
}

std::string ControlPlane::url() const { return fmt::format("https://127.0.0.1:{}", state_->port); }

std::string ControlPlane::authority_file() const { return state_->folder.path("server.crt"); }

std::string ControlPlane::authority_key_file() const { return state_->folder.path("server.key"); }

std::string ControlPlane::token(const std::string& user) { return "secret-token-of-" + user; }

std::string ControlPlane::kubeconfig(const std::string& user) const {
  const std::lock_guard lock(state_->mutex);
  return state_->folder.write(user + ".kubeconfig", fmt::format(R"(apiVersion: v1
kind: Config
current-context: test
contexts: [{{name: test, context: {{cluster: test, user: {0}}}}}]
clusters: [{{name: test, cluster: {{server: "{1}", certificate-authority: "{2}"}}}}]
users: [{{name: {0}, user: {{token: {3}}}}}]
)",
                                                                user, url(), authority_file(), token(user)));
}

const kube::Client& ControlPlane::client() const { return *state_->client; }

void ControlPlane::apply(const std::string& yaml) const {
  const doc::Stream stream = doc::parse(yaml, "the fixture");
  for (const doc::Value document : stream.documents) {
    for (const doc::Value object : document["items"] ? document["items"].items() : std::vector{document}) {
      create(doc::to_json(object));
    }
  }
}

void ControlPlane::create(const Json& object) const {
  const std::string kind = object.at("kind");
  const std::string api_version = object.at("apiVersion");
  const kube::Resource resource = state_->resource_of(api_version, kind);
  const std::string ns = object.at("metadata").value("namespace", "default");
  if (resource.namespaced) state_->make_namespace(ns);
  kube::Reply reply = write_fixture(client(), "POST", resource.path(ns), object);
  const bool existed = reply.status == 409;
  if (existed)
    reply = write_fixture(client(), "PATCH", resource.path(ns, object["metadata"].value("name", "")), object);
  require_success(reply);
  const std::string path = resource.path(ns, reply.object()["metadata"]["name"].text());
  // A new node keeps its status, and so does a custom kind without that subresource (404).
  if (object.contains("status") && (existed || kind != "Node")) {
    reply = write_fixture(client(), "PATCH", path + "/status", {{"status", object["status"]}});
    if (reply.status != 404) require_success(reply);
  }
  if (kind == "CustomResourceDefinition") {
    const Json& spec = object["spec"];
    const std::string version = spec["group"].get<std::string>() + "/" + spec["versions"][0]["name"].get<std::string>();
    static_cast<void>(state_->resource_of(version, spec["names"]["kind"]));
  } else if (!existed && kind != "Namespace" && kind != "Pod" && kind != "Node") {
    const std::lock_guard lock(state_->mutex);
    state_->created.insert(path);
  }
}

void ControlPlane::set_pod_phase(const std::string& ns, const std::string& name, const std::string& phase) const {
  Json status{{"phase", phase}, {"conditions", Json::array()}};
  status["conditions"].push_back({{"type", "PodScheduled"}, {"status", "True"}});
  status["conditions"].push_back({{"type", "Ready"}, {"status", phase == "Running" ? "True" : "False"}});
  patch_status(kube::pod_path(ns, name), status);
}

void ControlPlane::patch_status(const std::string& path, const Json& status) const {
  require_success(write_fixture(client(), "PATCH", path + "/status", {{"status", status}}));
}

ProcessResult ControlPlane::kubectl(const std::vector<std::string>& arguments, std::string input) const {
  const Words words = command_line(
      "kubectl", {"--kubeconfig=" + kubeconfig(), "--cache-dir=" + state_->folder.path("cache")}, {}, arguments);
  return run_process({.arguments = words, .input = std::move(input)});
}

ProcessResult ControlPlane::gpupool(std::vector<std::string> arguments, std::string input,
                                    const std::string& user) const {
  arguments.insert(arguments.begin(), {"--kubeconfig", kubeconfig(user)});
  return run_gpupool(std::move(arguments), std::move(input));
}

void ControlPlane::clear() const {
  for (const std::string& path : std::exchange(state_->created, {}))
    write_fixture(client(), "DELETE", path, delete_at_once());
  std::vector<kube::Resource> kinds = custom_kinds(client());
  std::ranges::copy(kinds_to_clear(), std::back_inserter(kinds));
  // A controller that has not yet heard of a deletion may make another pod, so go round until nothing is found.
  const bool cleared = eventually([&] {
    bool none = true;
    for (const kube::Resource& kind : kinds) none = (remove_all_of(client(), kind) || kind.plural == "events") && none;
    return none;
  });
  if (!cleared) throw std::runtime_error("objects keep coming back while the cluster is cleared");
}

}  // namespace gpupool::test
