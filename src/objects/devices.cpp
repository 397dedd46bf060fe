#include <algorithm>

#include "objects/core.hpp"
#include "objects/surrounding_decoders.hpp"

namespace gpupool::objects {
namespace {

// "gpu.nvidia.com/profile" and "profile" are one name to that driver.
std::string bare_device_name(std::string_view name, std::string_view driver) {
  const bool own = name.starts_with(driver) && name.substr(driver.size()).starts_with('/');
  return std::string(own ? name.substr(driver.size() + 1) : name);
}

// Each amount is a quantity, or an object that has one as its `value`.
Resources decode_device_amounts(doc::Value map, std::string_view driver = {}) {
  Resources amounts;
  for (const doc::Member& member : map.members()) {
    const doc::Value quantity = member.value.type() == doc::Value::Type::map ? member.value["value"] : member.value;
    amounts[bare_device_name(member.key, driver)] = decode_budget_amount(quantity);
  }
  return amounts;
}

CapacityPolicy decode_capacity_policy(doc::Value entry) {
  const auto amount = [](doc::Value value) {
    return value ? std::optional(decode_budget_amount(value)) : std::nullopt;
  };
  CapacityPolicy policy{.fallback = amount(entry["default"]),
                        .min = amount(entry["validRange"]["min"]).value_or(0),
                        .max = amount(entry["validRange"]["max"]),
                        .step = amount(entry["validRange"]["step"]).value_or(0)};
  for (const doc::Value value : entry["validValues"].items())
    policy.valid_values.push_back(decode_budget_amount(value));
  std::ranges::sort(policy.valid_values);
  return policy;
}

void add_device_attribute(Device& device, const std::string& name, doc::Value value) {
  if (value["bool"]) {
    device.attributes[name] = value["bool"].boolean() ? "true" : "false";
    device.attribute_types[name] = AttributeType::boolean;
  } else if (value["int"]) {
    device.attributes[name] = std::to_string(value["int"].integer());
    device.attribute_types[name] = AttributeType::integer;
  } else if (value["version"]) {
    device.attributes[name] = value["version"].text();
    device.attribute_types[name] = AttributeType::version;
  } else {
    device.attributes[name] = value["string"].text();
  }
}

std::vector<NodeSelectorTerm> decode_device_nodes(doc::Value holder) {
  return holder["nodeSelector"] ? decode_node_selector(holder["nodeSelector"]) : std::vector<NodeSelectorTerm>{};
}

Device decode_device(doc::Value entry, std::string_view driver) {
  const doc::Value body = entry["basic"] ? entry["basic"] : entry;  // v1beta1 has one more level
  Device device{.name = entry["name"].text(),
                .capacity = decode_device_amounts(body["capacity"], driver),
                .shareable = body["allowMultipleAllocations"].boolean(),
                .taints = decode_taints(body["taints"])};
  for (const doc::Member& member : body["attributes"].members()) {
    add_device_attribute(device, bare_device_name(member.key, driver), member.value);
  }
  for (const doc::Member& member : body["capacity"].members()) {
    if (member.value.type() != doc::Value::Type::map || !member.value["requestPolicy"]) continue;
    device.policies[bare_device_name(member.key, driver)] = decode_capacity_policy(member.value["requestPolicy"]);
  }
  if (body["nodeName"] || body["nodeSelector"] || body["allNodes"].boolean())
    device.reach = {body["nodeName"].text(), decode_device_nodes(body)};
  for (const doc::Value draw : body["consumesCounters"].items()) {
    add_to(device.consumes[draw["counterSet"].text()], decode_device_amounts(draw["counters"]));
  }
  return device;
}

std::vector<std::string> decode_device_selectors(doc::Value list) {
  std::vector<std::string> expressions;
  for (const doc::Value selector : list.items()) expressions.push_back(selector["cel"]["expression"].text());
  return expressions;
}

DeviceRequest decode_device_request(doc::Value entry) {
  DeviceRequest request{.device_class = entry["deviceClassName"].text(),
                        .count = entry["count"].integer(1),
                        .all = entry["allocationMode"].view() == "All",
                        .admin_access = entry["adminAccess"].boolean(),
                        .selectors = decode_device_selectors(entry["selectors"]),
                        .capacity = decode_device_amounts(entry["capacity"]["requests"], "gpu.nvidia.com"),
                        .tolerations = decode_tolerations(entry["tolerations"])};
  if (request.count < 0 || request.count > 1'000'000) {
    throw entry["count"].error("is not a number of devices", "Give a whole number of 1 or more.");
  }
  request.count = std::max<std::int64_t>(request.count, 1);  // zero is how the API writes "not set"
  return request;
}

// A constraint names a request, one of its alternatives as "request/alternative", or none for them all.
std::vector<std::size_t> constraints_on(const std::vector<doc::Value>& constraints, const std::string& request,
                                        const std::string& alternative) {
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < constraints.size(); ++i) {
    const std::vector<std::string> named = constraints[i]["requests"].texts();
    if (named.empty() ||
        std::ranges::count(named, request) + std::ranges::count(named, request + "/" + alternative) > 0)
      numbers.push_back(i);
  }
  return numbers;
}

ClaimSpec decode_claim_spec(doc::Value spec) {
  ClaimSpec claim;
  const std::vector<doc::Value> constraints = spec["devices"]["constraints"].items();
  for (const doc::Value constraint : constraints) {
    const doc::Value distinct = constraint["distinctAttribute"];
    claim.constraints.push_back({distinct.text(constraint["matchAttribute"].view()), static_cast<bool>(distinct)});
  }
  for (const doc::Value entry : spec["devices"]["requests"].items()) {
    std::vector<doc::Value> choices = entry["firstAvailable"].items();
    if (choices.empty()) choices.push_back(entry["exactly"] ? entry["exactly"] : entry);
    std::vector<DeviceRequest>& alternatives = claim.requests.emplace_back();
    for (const doc::Value choice : choices) {
      alternatives.emplace_back(decode_device_request(choice)).constraints =
          constraints_on(constraints, entry["name"].text(), choice["name"].text());
    }
  }
  return claim;
}

}  // namespace

ResourceSlice decode_slice(doc::Value object) {
  const doc::Value spec = object["spec"];
  ResourceSlice slice{.driver = spec["driver"].text(),
                      .node = spec["nodeName"].text(),
                      .pool = spec["pool"]["name"].text(),
                      .generation = spec["pool"]["generation"].integer(),
                      .slice_count = spec["pool"]["resourceSliceCount"].integer(1),
                      .node_selector = decode_device_nodes(spec)};
  for (const doc::Value device : spec["devices"].items()) slice.devices.push_back(decode_device(device, slice.driver));
  for (const doc::Value set : spec["sharedCounters"].items()) {
    slice.counter_sets[set["name"].text()] = decode_device_amounts(set["counters"]);
  }
  return slice;
}

DeviceClass decode_device_class(doc::Value object) {
  return {.selectors = decode_device_selectors(object["spec"]["selectors"]),
          .extended_resource = object["spec"]["extendedResourceName"].text(),
          .created = decode_time(object["metadata"]["creationTimestamp"])};
}

DeviceTaintRule decode_device_taint_rule(doc::Value object) {
  const doc::Value selector = object["spec"]["deviceSelector"];
  const doc::Value taint = object["spec"]["taint"];
  return {.driver = selector["driver"].text(),
          .pool = selector["pool"].text(),
          .device = selector["device"].text(),
          .device_class = selector["deviceClassName"].text(),
          .selectors = decode_device_selectors(selector["selectors"]),
          .taint = {taint["key"].text(), taint["value"].text(), taint["effect"].text()}};
}

SliceAllocation decode_slice_allocation(doc::Value object) {
  const doc::Value spec = object["spec"];
  return {.pod_ns = spec["podRef"]["namespace"].text(),
          .pod = spec["podRef"]["name"].text(),
          .node = spec["nodename"].text(),
          .card = spec["gpuUUID"].text(),
          .profile = spec["profile"].text(),
          .start = spec["migPlacement"]["start"].integer(),
          .size = spec["migPlacement"]["size"].integer()};
}

ResourceClaim decode_claim(doc::Value object) {
  const doc::Value status = object["status"];
  ResourceClaim claim{.spec = decode_claim_spec(object["spec"]),
                      .nodes = decode_device_nodes(status["allocation"]),
                      .terminating = static_cast<bool>(object["metadata"]["deletionTimestamp"])};
  if (status["allocation"]) claim.allocation.emplace();
  for (const doc::Value result : status["allocation"]["devices"]["results"].items()) {
    claim.allocation->push_back(
        {.driver = result["driver"].text(),
         .pool = result["pool"].text(),
         .device = result["device"].text(),
         .admin_access = result["adminAccess"].boolean(),
         .consumed = decode_device_amounts(result["consumedCapacity"], result["driver"].view())});
  }
  for (const doc::Value consumer : status["reservedFor"].items()) {
    if (consumer["resource"].text("pods") == "pods") claim.reserved_for.push_back(consumer["name"].text());
  }
  return claim;
}

ClaimTemplate decode_claim_template(doc::Value object) { return {.spec = decode_claim_spec(object["spec"]["spec"])}; }

}  // namespace gpupool::objects
