#include "objects/flow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "doc/json.hpp"
#include "model/names.hpp"
#include "objects/core.hpp"
#include "objects/templates.hpp"

namespace gpupool::objects {
namespace {

using ValueType = doc::Value::Type;

// It becomes an object's name, a container's name and a label.
std::string dns_label(doc::Value parent, std::string_view key) {
  constexpr std::size_t longest = 63;
  std::string name = parent[key].text();
  if (name.empty()) throw parent[key].error(fmt::format("has no {}", key), "Add one; or the file is cut off.");
  if (name.size() > longest || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos ||
      name.starts_with('-') || name.ends_with('-')) {
    throw parent[key].error(fmt::format("cannot name a Kubernetes object: '{:.80}'", name),
                            "Use at most 63 lower-case letters, digits and inner dashes.");
  }
  return name;
}

std::string one_of_words(doc::Value value, const std::vector<std::string>& words) {
  std::string word = lower_case(value.text(words.front()));
  if (std::ranges::find(words, word) != words.end()) return word;
  throw value.error(fmt::format("must be {}, not '{:.60}'", join(words, " or "), value.view()),
                    suggestion(word, words).empty() ? "Correct the value." : suggestion(word, words));
}

std::int64_t replica_count(doc::Value value) {
  const std::int64_t count = evaluate({.form = Expression::Form::path}, Scope(value)).value_or(1);
  if (count <= most_replicas) return count;
  throw value.error(fmt::format("is {}, past the limit of {} replicas", count, most_replicas), "Correct the count.");
}

Mebibytes gibibytes_in(doc::Value size) {
  constexpr double largest = 1 << 20;
  const auto bare = parse_quantity(size.view());
  const bool quoted_number = bare && size.view().find_first_not_of("+-.0123456789") == std::string_view::npos;
  if (size.type() != ValueType::number && !quoted_number) return decode_memory(size);
  const double gibibytes = size.type() == ValueType::number ? size.number() : static_cast<double>(bare->millis) / 1000;
  if (gibibytes <= 0)
    throw size.error(fmt::format("must be more than zero, not {}", size.view()), "Give a size in GiB.");
  if (gibibytes > largest) throw size.error(fmt::format("is too large: {}", size.view()), "Give the size in GiB.");
  return {static_cast<std::int64_t>(std::ceil(gibibytes * 1024))};
}

std::int64_t device_count(doc::Value count) {
  const std::int64_t devices = decode_amount(names::nvidia_gpu, count);
  if (devices == 0) throw count.error("must be 1 or more", "For no GPU, write `gpu: none`.");
  return devices;
}

std::string resource_name_in(doc::Value name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./+";
  std::string resource = name.text();
  const std::vector<std::string> parts = split(resource, '/');
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty() ||
      resource.find_first_not_of(allowed) != std::string::npos) {
    throw name.error(fmt::format("is not a resource name: '{:.80}'", resource),
                     "Write it as nodes advertise it: amd.com/gpu, nvidia.com/mig-1g.10gb.");
  }
  std::ranges::replace(resource, '+', '.');  // the profile 1g.10gb+me is advertised as mig-1g.10gb.me
  return resource;
}

// A count or a memory size in `block` replaces both of `defaults`.
GpuDemand overridden(GpuDemand defaults, doc::Value block) {
  const doc::Value count = block["count"];
  const doc::Value memory = block["memoryGiB"];
  std::string resource;
  if (const auto* whole = std::get_if<WholeDevices>(&defaults)) resource = whole->resource;
  if (const auto* part = std::get_if<GpuMemory>(&defaults)) resource = part->resource;
  if (block["resourceName"]) resource = resource_name_in(block["resourceName"]);
  const bool automatic = lower_case(memory.view()) == "auto";
  const doc::Value least = block["minCardMemoryGiB"];
  if (memory && ((count && device_count(count) > 1) || least)) {
    throw block.error(fmt::format("asks for both whole GPUs ({}: {}) and a memory slice (memoryGiB: {})",
                                  least ? "minCardMemoryGiB" : "count", (least ? least : count).view(), memory.view()),
                      automatic ? "Keep one of the two: auto takes the number of GPUs from the server's flags."
                                : "Keep one of the two: a model cannot span MIG slices.");
  }
  if (memory)
    return GpuMemory{
        .size = automatic ? Mebibytes{} : gibibytes_in(memory), .resource = resource, .automatic = automatic};
  if (const auto* part = std::get_if<GpuMemory>(&defaults); part != nullptr && !count && !least)
    return GpuMemory{.size = part->size, .resource = resource, .automatic = part->automatic};
  const auto* whole = std::get_if<WholeDevices>(&defaults);
  return WholeDevices{.count = count              ? device_count(count)
                               : whole != nullptr ? whole->count
                                                  : 1,
                      .resource = resource,
                      .least_memory = least ? gibibytes_in(least) : Mebibytes{}};
}

void expect_gpu_keys(doc::Value block, const std::vector<std::string>& keys) {
  expect_keys(block, keys);
  for (const doc::Member& member : block.members()) {
    if (!member.value) throw member.value.error("has no value", "Give it one, or remove the key.");
  }
}

void read_host_requests(Resources& requests, doc::Value resources) {
  if (resources["cpu"]) requests["cpu"] = decode_amount("cpu", resources["cpu"]);
  if (resources["memory"]) requests["memory"] = decode_memory(resources["memory"]).value * bytes_per_mebibyte;
}

GpuDemand descriptor_demand(doc::Value spec) {
  const doc::Value block = spec["resources"]["gpu"];
  const doc::Value device = spec["device"];
  const auto devices = device.type() == ValueType::string ? std::vector{device.text()} : device.texts();
  const bool runs_on_gpu = std::ranges::count(devices, "gpu") > 0;
  if (!block) return runs_on_gpu && std::ranges::count(devices, "cpu") == 0 ? GpuDemand(WholeDevices{}) : NoGpu{};
  expect_gpu_keys(block, {"count", "memoryGiB", "resourceName"});
  if (spec["role"].text("processor") != "processor") {
    throw block.error(fmt::format("is for a processor, and the role is '{}'", spec["role"].view()), "Remove it.");
  }
  GpuDemand demand = overridden(NoGpu{}, block);
  if (runs_on_gpu || !device) return demand;
  if (demand == GpuDemand(WholeDevices{})) return NoGpu{};
  throw block.error("asks for a GPU, but spec.device does not list gpu",
                    "Add gpu to spec.device, or remove this block.");
}

void read_descriptor(Component& component, doc::Value spec) {
  expect_keys(spec["resources"], {"cpu", "memory", "gpu"});
  read_host_requests(component.requests, spec["resources"]);
  component.gpu = descriptor_demand(spec);
}

std::string descriptor_image(doc::Value spec, const GpuDemand& gpu) {
  const doc::Value images = spec["runtime"]["images"];
  const bool on_gpu = !std::holds_alternative<NoGpu>(gpu);
  return images[on_gpu ? "gpu" : "cpu"].text(images[on_gpu ? "cpu" : "gpu"].view());
}

doc::Stream load_descriptor(doc::Value reference) {
  namespace fs = std::filesystem;
  constexpr std::size_t largest_descriptor = std::size_t{4} << 20;
  fs::path path = fs::path(reference.where().file).parent_path() / reference.text();
  std::error_code error;
  if (fs::is_directory(path, error)) path /= "component.yaml";
  if (!fs::is_regular_file(path, error)) {
    throw reference.error(fmt::format("names {}, which is not a file", path.string()),
                          "A relative path starts at the flow file's folder.");
  }
  doc::Stream stream = doc::parse(read_file(path, largest_descriptor), path);
  const doc::Value root = stream.root();
  if (root.type() != ValueType::map || root["kind"].text("Component") != "Component" || !root["spec"]) {
    throw bad_input({path}, "is not a component descriptor", "It needs `kind: Component` and a spec.");
  }
  return stream;
}

void read_gpu_block(Component& component, doc::Value block) {
  if (block.type() == ValueType::absent) return;
  if (block.type() == ValueType::string && lower_case(block.view()) == "none") {
    component.gpu = NoGpu{};
    return;
  }
  if (block.type() != ValueType::map) {
    throw block.error("must be a map, or none", "Write {count: 2}, {memoryGiB: 10}, {} for one whole device, or none.");
  }
  expect_gpu_keys(block, {"count", "memoryGiB", "minCardMemoryGiB", "resourceName", "fallback"});
  component.gpu = overridden(component.gpu, block);
  if (one_of_words(block["fallback"], {"cpu", "none"}) == "none") component.fallback = Component::Fallback::none;
}

void read_environment(Component& component, doc::Value env) {
  const auto add = [&](std::string name, doc::Value value) {
    if (name.empty() || contains(name, "="))
      throw env.error("has a variable without a usable name", "Write NAME: value.");
    component.env.emplace_back(std::move(name), value.text());
  };
  if (env.type() != ValueType::list) {
    for (const doc::Member& variable : env.members()) add(std::string(variable.key), variable.value);
    return;
  }
  for (const doc::Value variable : env.items()) {
    expect_keys(variable, {"name", "value"});
    add(variable["name"].text(), variable["value"]);
  }
}

void read_autoscaling(Component& component, doc::Value block, Flow::Type type) {
  if (!block) return;
  expect_keys(block, {"max", "triggers"});
  if (type == Flow::Type::batch)
    throw block.error("cannot scale a batch flow's Job", "Remove it, or use type: realtime.");
  if (!block["max"]) throw block.error("has no max", "Add the most replicas that it may scale to.");
  component.autoscaling_max = replica_count(block["max"]);
  if (*component.autoscaling_max < std::max<std::int64_t>(component.replicas, 1)) {
    throw block["max"].error(fmt::format("is below its {}", counted(component.replicas, "replica")), "Raise it.");
  }
  Json triggers = Json::array();
  for (const doc::Value trigger : block["triggers"].items()) triggers.push_back(doc::to_json(trigger));
  component.autoscaling_triggers = doc::inline_text(triggers);
}

void hold_to_one_replica(Component& component, std::vector<Finding>& notes) {
  if (component.replicas <= 1 && !component.autoscaling_max) return;
  component.replicas = std::min<std::int64_t>(component.replicas, 1);
  component.autoscaling_max.reset();
  notes.push_back({.code = "singleton",
                   .message = component.name + " gets no more than one replica: its descriptor makes it a singleton",
                   .where = component.where});
}

Component decode_component(doc::Value entry, Flow::Type type, std::vector<Finding>& notes) {
  expect_keys(entry,
              {"name", "image", "command", "args", "env", "replicas", "resources", "gpu", "descriptor", "autoscaling"});
  expect_keys(entry["resources"], {"cpu", "memory"});
  Component component{.name = dns_label(entry, "name"),
                      .where = entry.where(),
                      .command = entry["command"].texts(),
                      .args = entry["args"].texts(),
                      .replicas = replica_count(entry["replicas"])};
  const doc::Stream descriptor = entry["descriptor"] ? load_descriptor(entry["descriptor"]) : doc::Stream{};
  const doc::Value defaults = descriptor.root()["spec"];
  read_descriptor(component, defaults);
  read_host_requests(component.requests, entry["resources"]);
  read_gpu_block(component, entry["gpu"]);
  read_environment(component, entry["env"]);
  read_autoscaling(component, entry["autoscaling"], type);
  component.image = entry["image"].text(descriptor_image(defaults, component.gpu));
  if (defaults["constraints"]["singleton"].boolean()) hold_to_one_replica(component, notes);
  return component;
}

}  // namespace

bool is_descriptor(const Object& object) {
  return object.kind == "Component" && group_of(object.api_version) == "videoflow.io";
}

Flow decode_flow(doc::Value document, std::vector<Finding>& notes, bool may_name_files) {
  const doc::Value metadata = document["metadata"];
  const doc::Value spec = document["spec"];
  expect_our_version(document);
  expect_keys(document, {"apiVersion", "kind", "metadata", "spec"});
  expect_keys(metadata, {"name", "namespace", "labels", "annotations"});
  expect_keys(spec, {"type", "components"});
  Flow flow{
      .name = dns_label(metadata, "name"),
      .ns = metadata["namespace"] ? dns_label(metadata, "namespace") : "",
      .where = document.where(),
      .type = one_of_words(spec["type"], {"realtime", "batch"}) == "batch" ? Flow::Type::batch : Flow::Type::realtime};
  for (const doc::Value entry : spec["components"].items()) {
    if (!may_name_files && entry["descriptor"])
      throw entry["descriptor"].error("names a file, which pasted text cannot",
                                      "Give the component its own gpu and resources.");
    flow.components.push_back(decode_component(entry, flow.type, notes));
  }
  if (flow.components.empty()) {
    throw bad_input(spec.where(), "the flow has no components",
                    "List them under spec.components; or the file is cut off.");
  }
  return flow;
}

Flow flow_of_descriptor(doc::Value descriptor) {
  // Videoflow's names may carry a publisher: "acme/captioner".
  std::string name = lower_case(descriptor["metadata"]["name"].text("component"));
  name.erase(0, name.rfind('/') + 1);
  std::ranges::replace(name, '_', '-');
  Component component{.name = name, .where = descriptor.where()};
  read_descriptor(component, descriptor["spec"]);
  component.image = descriptor_image(descriptor["spec"], component.gpu);
  return {.name = name, .where = descriptor.where(), .components = {component}};
}

Demand component_demand(const Flow& flow, const Component& component, const std::string& default_namespace) {
  const bool batch = flow.type == Flow::Type::batch;
  const Labels labels{{std::string(names::flow_id), flow.name}, {std::string(names::component), component.name}};
  Demand demand{
      .workload = {batch ? "Job" : "Deployment", flow.ns.empty() ? default_namespace : flow.ns, component.name},
      .where = component.where,
      .replicas = component.replicas,
      .batch = batch,
      .from_flow = true,
      .max_replicas = component.autoscaling_max,
      .gpu = component.gpu,
      .labels = labels,
      .pod_labels = labels,
      .pod = {.containers = {{.name = component.name, .requests = component.requests}}}};
  ContainerText text{.image = component.image, .env = {component.env.begin(), component.env.end()}};
  for (const auto* words : {&component.command, &component.args})
    text.words.insert(text.words.end(), words->begin(), words->end());
  demand.server = find_server(text);
  if (demand.server) {
    demand.server->container = component.name;
    demand.server->fraction_can_be_set = set_fraction(text, "0.5").has_value();
    demand.server->spans_pods |= names_other_hosts(*demand.server);
  }
  if (!batch) {
    demand.rolling_update = flow_rolling_update;
    demand.pod_selector = selector_of(labels);
  }
  return demand;
}

}  // namespace gpupool::objects
