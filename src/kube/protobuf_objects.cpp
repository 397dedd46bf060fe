#include <algorithm>
#include <limits>

#include "base/units.hpp"
#include "kube/protobuf.hpp"
#include "kube/protobuf_fields.hpp"
#include "model/names.hpp"
#include "objects/core.hpp"
#include "objects/resizes.hpp"
#include "objects/volumes.hpp"

// Field numbers are those of generated.proto in kubernetes/api and kubernetes/apimachinery. They never change.

namespace gpupool::kube {
namespace {

std::string text_of(const Field& field) { return std::string(field.bytes); }

int small_number(const Field& field, int fallback) {
  return field.number == 0 ? fallback : static_cast<int>(std::clamp<std::int64_t>(field.value, 0, 1'000'000'000));
}

void add_label(Labels& labels, std::string_view entry) {
  const auto fields = fields_of<2>(entry);
  labels.emplace_hint(labels.end(), fields[1].bytes, fields[2].bytes);
}

void add_amount(Resources& resources, std::string_view entry) {
  const auto fields = fields_of<2>(entry);
  const std::string_view name = fields[1].bytes;
  const std::string_view text = bytes_of(fields[2].bytes, 1);
  if (text.empty() || text.front() < '0' || text.front() > '9') throw malformed_protobuf();
  // The server accepts amounts past 63 bits. One tenant's absurd request must not hide the cluster from the others.
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const Quantity amount = parse_quantity(text).value_or(Quantity{.units = most, .millis = most});
  constexpr std::int64_t most_devices = std::numeric_limits<std::int32_t>::max();
  const std::int64_t units = amount.units > most_devices && is_gpu_resource(name) ? most_devices : amount.units;
  resources.emplace_hint(resources.end(), name, name == "cpu" ? amount.millis : units);
}

struct Metadata {
  std::string name;
  std::string ns;
  std::string_view version;
  std::optional<Time> created;
  bool terminating = false;
  Labels labels;
  Labels annotations;
  std::optional<ObjectRef> controller;
};

Metadata read_metadata(std::string_view message) {
  Metadata metadata;
  for_each_field(message, [&](const Field& field) {
    switch (field.number) {
      case 1:
        metadata.name = field.bytes;
        break;
      case 3:
        metadata.ns = field.bytes;
        break;
      case 6:
        metadata.version = field.bytes;
        break;
      case 8:
        if (const Field seconds = fields_of<1>(field.bytes)[1]; seconds.number != 0)
          metadata.created = time_of(seconds);
        break;
      case 9:
        metadata.terminating = true;
        break;
      case 11:
        add_label(metadata.labels, field.bytes);
        break;
      case 12:
        if (objects::keeps_annotation(bytes_of(field.bytes, 1))) add_label(metadata.annotations, field.bytes);
        break;
      case 13:
        if (const auto owner = fields_of<6>(field.bytes); owner[6].value != 0 && !metadata.controller) {
          metadata.controller = ObjectRef{.kind = text_of(owner[1]), .name = text_of(owner[3])};
          metadata.controller->group = namesake_group(api_group(owner[5].bytes), metadata.controller->kind);
        }
        break;
    }
  });
  if (metadata.name.empty()) throw malformed_protobuf();
  if (metadata.ns.empty()) metadata.ns = "default";
  if (metadata.controller) metadata.controller->ns = metadata.ns;
  return metadata;
}

Requirement read_requirement(std::string_view message) {
  constexpr std::array<std::string_view, 6> spellings{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  Requirement requirement;
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) requirement.key = field.bytes;
    if (field.number == 3) requirement.values.emplace_back(field.bytes);
    if (field.number != 2) return;
    const auto* found = std::ranges::find(spellings, field.bytes);
    if (found == spellings.end()) {
      throw Error(ErrorKind::environment, "a selector has the unknown operator '" + text_of(field) + "'",
                  "Upgrade gpupool.");
    }
    requirement.op = static_cast<Requirement::Operator>(found - spellings.begin());
  });
  return requirement;
}

Selector read_label_selector(std::string_view message) {
  Labels labels;
  Selector expressions;
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) add_label(labels, field.bytes);
    if (field.number == 2) expressions.push_back(read_requirement(field.bytes));
  });
  Selector selector = selector_of(labels);
  std::ranges::move(expressions, std::back_inserter(selector));
  return selector;
}

std::vector<NodeSelectorTerm> read_node_affinity(std::string_view message) {
  const Field required = fields_of<1>(message)[1];
  std::vector<NodeSelectorTerm> terms;
  for_each_field(required.bytes, [&](const Field& entry) {
    if (entry.number != 1) return;
    NodeSelectorTerm& term = terms.emplace_back();
    for_each_field(entry.bytes, [&](const Field& field) {
      if (field.number == 1) term.labels.push_back(read_requirement(field.bytes));
      if (field.number == 2) term.fields.push_back(read_requirement(field.bytes));
    });
  });
  // A selector without terms matches no node, whereas an empty list here would match them all.
  if (required.number != 0 && terms.empty()) terms.emplace_back();
  return terms;
}

// PodAffinity and PodAntiAffinity have one shape.
std::vector<PodAffinityTerm> read_pod_affinity(std::string_view message) {
  std::vector<PodAffinityTerm> terms;
  for_each_field(message, [&](const Field& entry) {
    if (entry.number != 1) return;
    PodAffinityTerm& term = terms.emplace_back();
    for_each_field(entry.bytes, [&](const Field& field) {
      if (field.number == 1) term.pods = read_label_selector(field.bytes);
      if (field.number == 2) term.namespaces.emplace_back(field.bytes);
      if (field.number == 3) term.topology_key = field.bytes;
      if (field.number == 4) term.namespace_selector = read_label_selector(field.bytes);
      if (field.number == 5) term.match_label_keys.emplace_back(field.bytes);
      if (field.number == 6) term.mismatch_label_keys.emplace_back(field.bytes);
    });
  });
  return terms;
}

void add_affinity(PodSpec& spec, std::string_view message) {
  const auto fields = fields_of<3>(message);
  spec.node_affinity = read_node_affinity(fields[1].bytes);
  spec.affinity = read_pod_affinity(fields[2].bytes);
  spec.anti_affinity = read_pod_affinity(fields[3].bytes);
}

void add_spread(PodSpec& spec, std::string_view message) {
  const auto fields = fields_of<7>(message);
  if (fields[3].bytes == "ScheduleAnyway") return;
  TopologySpread spread{.topology_key = text_of(fields[2]),
                        .max_skew = small_number(fields[1], 1),
                        .min_domains = small_number(fields[5], 1),
                        .honour_node_affinity = fields[6].bytes != "Ignore",
                        .honour_taints = fields[7].bytes == "Honor"};
  if (fields[4].number != 0) spread.pods = read_label_selector(fields[4].bytes);
  for_each_field(message, [&](const Field& field) {
    if (field.number == 8) spread.match_label_keys.emplace_back(field.bytes);
  });
  spec.spread.push_back(std::move(spread));
}

void add_toleration(PodSpec& spec, std::string_view message) {
  const auto fields = fields_of<4>(message);
  spec.tolerations.push_back({.key = text_of(fields[1]),
                              .any_value = fields[2].bytes == "Exists",
                              .value = text_of(fields[3]),
                              .effect = text_of(fields[4])});
}

VolumeClaim read_claim_template(std::string_view message) {
  VolumeClaim claim;
  for_each_field(bytes_of(message, 2), [&](const Field& field) {
    if (field.number == 1) claim.access_modes.emplace_back(field.bytes);
    if (field.number == 3) claim.volume = field.bytes;
    if (field.number == 4) claim.selector = read_label_selector(field.bytes);
    if (field.number == 5) claim.storage_class = field.bytes;
    if (field.number == 6) claim.is_block = field.bytes == "Block";
    if (field.number == 9) claim.attributes_class = field.bytes;
    if (field.number != 2) return;
    Resources requests;
    for_each_field(field.bytes, [&](const Field& amount) {
      if (amount.number == 2) add_amount(requests, amount.bytes);
    });
    claim.size = amount_of(requests, "storage");
  });
  for_each_field(bytes_of(message, 1), [&](const Field& field) {
    if (field.number == 12 && bytes_of(field.bytes, 1) == objects::older_class_annotation)
      claim.storage_class = bytes_of(field.bytes, 2);
  });
  return claim;
}

void add_disk(PodSpec& spec, const Field& source) {
  struct Numbers {
    std::uint32_t source, id, read_only;
  };
  // In the order of `InlineDisk::Kind`.
  constexpr Numbers kinds[] = {{3, 1, 4}, {4, 1, 4}, {8, 2, 6}, {11, 2, 8}, {22, 2, 5}, {13, 1, 3}};
  const auto* numbers = std::ranges::find(kinds, source.number, &Numbers::source);
  if (numbers == std::end(kinds)) return;
  const auto fields = fields_of<8>(source.bytes);
  InlineDisk& disk =
      spec.disks.emplace_back(InlineDisk{static_cast<InlineDisk::Kind>(numbers - kinds),
                                         text_of(fields.at(numbers->id)), fields.at(numbers->read_only).value != 0});
  if (disk.kind != InlineDisk::Kind::rbd) return;
  disk.id = text_of(fields[4]) + "/" + disk.id;
  for_each_field(source.bytes, [&](const Field& field) {
    if (field.number == 1) disk.monitors.emplace_back(field.bytes);
  });
}

void add_volume(PodSpec& spec, std::string_view message) {
  const auto fields = fields_of<2>(message);
  for_each_field(fields[2].bytes, [&](const Field& source) {
    if (source.number == 10) spec.volume_claims.emplace_back(bytes_of(source.bytes, 1));
    if (source.number == 29)
      spec.ephemeral_volumes.emplace_back(read_claim_template(bytes_of(source.bytes, 1))).name = fields[1].bytes;
    add_disk(spec, source);
  });
}

void add_device_claim(PodSpec& spec, std::string_view message) {
  const auto fields = fields_of<4>(message);
  spec.device_claims.push_back(
      {.name = text_of(fields[1]), .claim = text_of(fields[3]), .claim_template = text_of(fields[4])});
}

void read_requirements(std::string_view message, Resources& requests, Resources& limits) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) add_amount(limits, field.bytes);
    if (field.number == 2) add_amount(requests, field.bytes);
  });
}

void add_host_port(std::vector<HostPort>& ports, std::string_view message, bool host_network) {
  const auto fields = fields_of<5>(message);
  int port = small_number(fields[2], 0);
  if (port == 0 && host_network) port = small_number(fields[3], 0);
  if (port == 0) return;
  ports.push_back({.port = port,
                   .protocol = fields[4].bytes.empty() ? "TCP" : text_of(fields[4]),
                   .address = fields[5].bytes == "0.0.0.0" ? "" : text_of(fields[5])});
}

void add_container(PodSpec& spec, std::string_view message, Container::Role role, bool host_network) {
  Container container{.role = role};
  const std::size_t ports_before = spec.host_ports.size();
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) container.name = field.bytes;
    if (field.number == 6) add_host_port(spec.host_ports, field.bytes, host_network);
    if (field.number == 8) read_requirements(field.bytes, container.requests, container.limits);
    if (field.number == 24 && field.bytes == "Always" && role == Container::Role::init)
      container.role = Container::Role::sidecar;
  });
  if (container.role == Container::Role::init) spec.host_ports.resize(ports_before);
  container.requests.insert(container.limits.begin(), container.limits.end());
  spec.containers.push_back(std::move(container));
}

// The wire has the app containers first, and says only after them whether the pod is on the host's network.
void add_containers(PodSpec& spec, std::string_view message, bool host_network) {
  for (const Container::Role role : {Container::Role::init, Container::Role::app}) {
    for_each_field(message, [&](const Field& field) {
      if (field.number == (role == Container::Role::init ? 20 : 2))
        add_container(spec, field.bytes, role, host_network);
    });
  }
}

PodSpec read_pod_spec(std::string_view message) {
  PodSpec spec;
  Resources pod_limits;
  bool host_network = false;
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) add_volume(spec, field.bytes);
    if (field.number == 5) spec.has_deadline = true;
    if (field.number == 7) add_label(spec.node_selector, field.bytes);
    if (field.number == 10) spec.node_name = field.bytes;
    if (field.number == 11) host_network = field.value != 0;
    if (field.number == 18) add_affinity(spec, field.bytes);
    if (field.number == 19 && field.bytes != names::default_scheduler) spec.scheduler = field.bytes;
    if (field.number == 22) add_toleration(spec, field.bytes);
    if (field.number == 24) spec.priority_class = field.bytes;
    if (field.number == 25) spec.priority = static_cast<std::int32_t>(field.value);
    if (field.number == 31) spec.never_preempts = field.bytes == "Never";
    if (field.number == 29) spec.runtime_class = field.bytes;
    if (field.number == 32) add_amount(spec.overhead, field.bytes);
    if (field.number == 33) add_spread(spec, field.bytes);
    if (field.number == 38) spec.scheduling_gates.emplace_back(bytes_of(field.bytes, 1));
    if (field.number == 39) add_device_claim(spec, field.bytes);
    if (field.number == 43) spec.group = Rare(std::string(bytes_of(field.bytes, 1)));
    if (field.number == 40) read_requirements(field.bytes, spec.pod_requests, pod_limits);
  });
  add_containers(spec, message, host_network);
  // Spare room in each of a cluster's pods comes to megabytes.
  spec.tolerations.shrink_to_fit();
  spec.containers.shrink_to_fit();
  objects::default_pod_requests(spec, pod_limits);
  return spec;
}

Pod::Phase read_phase(std::string_view phase) {
  if (phase.empty() || phase == "Pending") return Pod::Phase::pending;
  if (phase == "Running") return Pod::Phase::running;
  if (phase == "Succeeded") return Pod::Phase::succeeded;
  return phase == "Failed" ? Pod::Phase::failed : Pod::Phase::unknown;
}

void note_pod_condition(Pod& pod, std::string_view message) {
  const auto fields = fields_of<6>(message);
  if (fields[1].bytes == "PodScheduled" && fields[2].bytes == "False") pod.unscheduled_message = fields[6].bytes;
}

void name_made_claim(PodSpec& spec, std::string_view message) {
  const auto fields = fields_of<2>(message);
  const auto claim = std::ranges::find(spec.device_claims, fields[1].bytes, &PodClaim::name);
  if (claim != spec.device_claims.end() && fields[2].number != 0) claim->claim = fields[2].bytes;
}

// `allocated` is the number of allocatedResources in a container's status or the pod's; `resources` is the next.
void add_resize(PodSpec& spec, std::string_view container, std::string_view status, std::uint32_t allocated,
                bool infeasible) {
  Resources has;
  Resources granted;
  bool has_resources = false;
  for_each_field(status, [&](const Field& field) {
    if (field.number == allocated) add_amount(granted, field.bytes);
    if (field.number != allocated + 1) return;
    has_resources = true;
    for_each_field(field.bytes, [&](const Field& entry) {
      if (entry.number == 2) add_amount(has, entry.bytes);
    });
  });
  raise_to(has, granted);
  if (has_resources) objects::count_resize(spec, container, has, infeasible);
}

void add_resizes(PodSpec& spec, std::string_view status) {
  bool infeasible = false;  // the conditions come first on the wire
  for_each_field(status, [&](const Field& field) {
    if (field.number == 2 && bytes_of(field.bytes, 1) == "PodResizePending")
      infeasible = bytes_of(field.bytes, 5) == "Infeasible";
    if (field.number == 8 || field.number == 10)
      add_resize(spec, bytes_of(field.bytes, 1), field.bytes, 10, infeasible);
  });
  if (!spec.pod_requests.empty()) add_resize(spec, "", status, 19, infeasible);
}

std::optional<ContainerStatus::Exit> read_exit(const Field& terminated) {
  if (terminated.number == 0) return std::nullopt;
  const auto fields = fields_of<3>(terminated.bytes);
  return ContainerStatus::Exit{fields[1].value, fields[3].bytes};
}

void add_trouble(Pod& pod, std::string_view message, bool is_init) {
  const auto fields = fields_of<5>(message);
  const auto state = fields_of<3>(fields[2].bytes);
  const auto waiting = fields_of<2>(state[1].bytes);
  auto trouble = trouble_of({.name = fields[1].bytes,
                             .is_init = is_init,
                             .is_running = state[2].number != 0,
                             .is_ready = fields[4].value != 0,
                             .restarts = fields[5].value,
                             .waiting_reason = waiting[1].bytes,
                             .waiting_message = waiting[2].bytes,
                             .ended = read_exit(state[3]),
                             .ended_before = read_exit(fields_of<3>(fields[3].bytes)[3])});
  if (trouble) pod.troubles.push_back(std::move(*trouble));
}

void add_pod_status(Pod& pod, std::string_view message) {
  add_resizes(pod.spec, message);
  // The wire has the init containers' statuses last.
  std::ptrdiff_t of_apps = 0;
  for_each_field(message, [&](const Field& field) {
    if (field.number == 8 || field.number == 10) add_trouble(pod, field.bytes, field.number == 10);
    if (field.number == 8) of_apps = std::ssize(pod.troubles);
    if (field.number == 1) pod.phase = read_phase(field.bytes);
    if (field.number == 2) note_pod_condition(pod, field.bytes);
    if (field.number == 4) pod.failure_reason = field.bytes;
    if (field.number == 11) pod.nominated_node = field.bytes;
    if (field.number == 15) name_made_claim(pod.spec, field.bytes);
    if (field.number == 18) pod.spec.device_claims.push_back({.claim = std::string(bytes_of(field.bytes, 2))});
  });
  std::rotate(pod.troubles.begin(), pod.troubles.begin() + of_apps, pod.troubles.end());
}

void read_sizing(Pod& pod, std::string_view spec) {
  for_each_field(spec, [&](const Field& container) {
    if (container.number != 2) return;
    ContainerText text;
    for_each_field(container.bytes, [&](const Field& field) {
      if (field.number == 2) text.image = field.bytes;
      if (field.number == 3 || field.number == 4) text.words.push_back(field.bytes);
      if (field.number == 7) text.env.emplace_back(bytes_of(field.bytes, 1), bytes_of(field.bytes, 2));
    });
    objects::add_sizing_hints(pod.sizing_hints, text);
    add_pod_server(pod.servers, text);
  });
}

}  // namespace

Pod decode_pod_message(std::string_view message) {
  const auto parts = fields_of<3>(message);
  Metadata metadata = read_metadata(parts[1].bytes);
  Pod pod{.ns = std::move(metadata.ns),
          .name = std::move(metadata.name),
          .labels = std::move(metadata.labels),
          .annotations = std::move(metadata.annotations),
          .controller = std::move(metadata.controller),
          .created = metadata.created,
          .terminating = metadata.terminating,
          .spec = read_pod_spec(parts[2].bytes)};
  add_pod_status(pod, parts[3].bytes);
  if (objects::may_use_gpu(pod)) read_sizing(pod, parts[2].bytes);
  return pod;
}

Node decode_node_message(std::string_view message) {
  const auto parts = fields_of<3>(message);
  Metadata metadata = read_metadata(parts[1].bytes);
  Node node{.name = std::move(metadata.name),
            .version = std::string(metadata.version),
            .labels = std::move(metadata.labels),
            .annotations = std::move(metadata.annotations)};
  for_each_field(parts[2].bytes, [&](const Field& field) {
    if (field.number == 4) node.cordoned = field.value != 0;
    if (field.number != 5) return;
    const auto taint = fields_of<3>(field.bytes);
    node.taints.push_back({.key = text_of(taint[1]), .value = text_of(taint[2]), .effect = text_of(taint[3])});
  });
  for_each_field(parts[3].bytes, [&](const Field& field) {
    if (field.number == 1) add_amount(node.capacity, field.bytes);
    if (field.number == 2) add_amount(node.allocatable, field.bytes);
    if (field.number == 4 && !node.ready && bytes_of(field.bytes, 1) == "Ready")
      node.ready = bytes_of(field.bytes, 2) == "True";
  });
  if (node.allocatable.empty()) node.allocatable = node.capacity;
  return node;
}

Controller decode_owner_message(std::string_view message) {
  Metadata metadata = read_metadata(bytes_of(message, 1));
  return {.ref = {.ns = std::move(metadata.ns), .name = std::move(metadata.name)},
          .controller = std::move(metadata.controller)};
}

}  // namespace gpupool::kube
