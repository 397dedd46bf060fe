#include "cli/cluster.hpp"

#include <optional>

#include "cli/console.hpp"
#include "cli/progress.hpp"
#include "cli_data.hpp"
#include "kube/by_namespace.hpp"
#include "kube/read.hpp"
#include "model/selector.hpp"
#include "objects/snapshot_files.hpp"
#include "objects/snapshot_writer.hpp"

namespace gpupool::cli {
namespace {

kube::ConfigFlags config_flags_of(const Arguments& arguments) {
  // An empty value, as from a shell variable that was never set, must not fall back on another cluster.
  for (const char* flag : {"kubeconfig", "context", "cluster", "server", "as"}) {
    if (arguments.has(flag) && arguments.text(flag).empty()) {
      throw bad_input({}, std::string("--") + flag + " is empty", "Give it a value, or leave it out.");
    }
  }
  return {.kubeconfig = arguments.text("kubeconfig"),
          .context = arguments.text("context"),
          .cluster = arguments.text("cluster"),
          .user = arguments.text("user"),
          .server = arguments.text("server"),
          .token = arguments.text("token"),
          .certificate_authority = arguments.text("certificate-authority"),
          .client_certificate = arguments.text("client-certificate"),
          .client_key = arguments.text("client-key"),
          .tls_server_name = arguments.text("tls-server-name"),
          .insecure_skip_tls_verify = arguments.has("insecure-skip-tls-verify"),
          .as = {.user = arguments.text("as"), .uid = arguments.text("as-uid"), .groups = arguments.all("as-group")},
          .request_timeout = arguments.has("request-timeout") ? arguments.duration("request-timeout") : Duration(0)};
}

// Read once: `--kubeconfig <(…)` cannot be read twice.
const std::optional<kube::Client>& configured_client(const Arguments& arguments) {
  static std::map<decltype(arguments.given), std::optional<kube::Client>> clients;
  if (const auto found = clients.find(arguments.given); found != clients.end()) return found->second;
  std::optional<kube::Client> client;
  if (auto config = kube::load_config(config_flags_of(arguments))) client.emplace(*std::move(config));
  return clients[arguments.given] = client;
}

Snapshot load_saved_cluster(const Arguments& arguments, Reading reading, objects::SnapshotWriter* writer,
                            const std::set<ObjectRef>& wanted) {
  objects::SnapshotSources sources{.paths = arguments.all("snapshot"),
                                   .assume_idle = arguments.has("assume-idle"),
                                   .kind_files = arguments.all("workload-kinds"),
                                   .usage_only = reading == Reading::usage,
                                   .wanted = wanted};
  if (writer != nullptr) {
    sources.on_object = [=](const objects::Object& object) {
      writer->add(object.api_version, object.kind, object.value);
    };
  }
  if (!arguments.has("demo")) {
    Snapshot cluster = objects::read_snapshot(sources);
    // Not every command has a report to put them in, and a report may go to a file.
    for (const Finding& finding : cluster.findings) remark("warning: " + finding.message + " " + finding.remedy);
    return cluster;
  }
  const std::string example(embedded::demo_cluster_yaml());
  const std::string name = "the example cluster";
  if (writer != nullptr) {
    const doc::Stream file = doc::parse(example, name);
    for (const doc::Value document : file.documents) objects::visit_objects(document, {.object = sources.on_object});
  }
  return objects::parse_snapshot(example, name);
}

}  // namespace

Flags connection_flags() {
  return {{.name = "kubeconfig", .help = "Kubeconfig to use, not KUBECONFIG or ~/.kube/config", .value = "FILE"},
          {.name = "context", .help = "Kubeconfig context", .value = "NAME"},
          {.name = "namespace", .help = "Namespace", .value = "NAME", .letter = 'n'},
          {.name = "as", .help = "User to impersonate", .value = "USER"},
          {.name = "as-group", .help = "Group to impersonate", .value = "GROUP", .repeatable = true},
          {.name = "as-uid", .help = "UID to impersonate", .value = "UID"},
          {.name = "request-timeout", .help = "Limit for one request to the API server", .value = "TIME"},
          {.name = "cluster", .help = "Kubeconfig cluster", .value = "NAME"},
          {.name = "user", .help = "Kubeconfig user", .value = "NAME"},
          {.name = "server", .help = "Address of the API server", .value = "URL", .letter = 's'},
          {.name = "token", .help = "Bearer token for the API server", .value = "TOKEN"},
          {.name = "certificate-authority", .help = "Who signed the API server's certificate", .value = "FILE"},
          {.name = "client-certificate", .help = "Certificate to log in with", .value = "FILE"},
          {.name = "client-key", .help = "Its key", .value = "FILE"},
          {.name = "tls-server-name", .help = "Name to verify the API server as", .value = "NAME"},
          {.name = "insecure-skip-tls-verify", .help = "Do not verify the API server's certificate"}};
}

Flags cluster_flags() {
  return Flags{{.name = "snapshot",
                .help = "Read saved objects, not a live cluster; - is standard input",
                .value = "FILE",
                .repeatable = true},
               {.name = "assume-idle", .help = "Take a snapshot with no pod list as an idle cluster"},
               {.name = "demo", .help = "Use the built-in example cluster"},
               {.name = "workload-kinds", .help = "More custom workload kinds", .value = "FILE", .repeatable = true}} +
         connection_flags();
}

bool is_offline(const Arguments& arguments) {
  if (arguments.has("demo") && arguments.has("snapshot")) {
    throw bad_input({}, "--demo and --snapshot name two different clusters", "Give one of the two.");
  }
  return arguments.has("demo") || arguments.has("snapshot");
}

kube::Client connect(const Arguments& arguments) {
  if (const auto& client = configured_client(arguments)) return *client;
  throw Error(ErrorKind::environment, "no cluster to read: found no kubeconfig with a current context",
              "Give --kubeconfig or --context, or use --snapshot FILE or --demo.");
}

Snapshot load_cluster(const Arguments& arguments, Reading reading, objects::SnapshotWriter* writer,
                      const std::set<ObjectRef>& wanted) {
  if (is_offline(arguments)) return load_saved_cluster(arguments, reading, writer, wanted);
  if (arguments.has("assume-idle")) remark("note: --assume-idle is for --snapshot; a live cluster's pods are read");
  const kube::Client client = connect(arguments);
  ProgressLine line;
  using Scope = kube::ReadOptions::Scope;
  return kube::read_cluster(client, {.scope = reading == Reading::usage ? Scope::usage : Scope::planning,
                                     .pods_stay = reading == Reading::placing,
                                     .ns = namespace_of(arguments),
                                     .kind_files = arguments.all("workload-kinds"),
                                     .progress = &line.progress(),
                                     .writer = writer,
                                     .wanted = wanted,
                                     .settles_for_ns = reading == Reading::asking});
}

Snapshot load_cluster_beside_metrics(const Arguments& arguments, Reading reading) {
  if (arguments.has("metrics-only") || !has_cluster(arguments)) return {.pods = Unobservable{"no cluster was given"}};
  try {
    return load_cluster(arguments, reading);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::environment) throw;
    throw Error(error.kind(), error.what(), error.remedy() + " --metrics-only does without the cluster.");
  }
}

void load_refused_by_namespace(const Arguments& arguments, Snapshot& cluster, const std::set<std::string>& namespaces) {
  if (!is_offline(arguments)) kube::read_refused_by_namespace(connect(arguments), cluster, namespaces);
}

bool has_cluster(const Arguments& arguments) { return is_offline(arguments) || configured_client(arguments); }

std::string checked_namespace(const std::string& name) {
  if (!is_label_value(name)) throw bad_input({}, "'" + name + "' is no namespace's name", "Check its spelling.");
  return name;
}

std::string namespace_of(const Arguments& arguments) {
  if (!arguments.text("namespace").empty()) return checked_namespace(arguments.text("namespace"));
  if (is_offline(arguments)) return "default";
  const auto& client = configured_client(arguments);
  return client ? client->config().ns : "default";
}

}  // namespace gpupool::cli
