#include "objects/workloads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "doc/parts.hpp"
#include "llm/demands.hpp"
#include "objects/core.hpp"
#include "objects/demands.hpp"
#include "objects/flow.hpp"
#include "objects/manifest_checks.hpp"
#include "objects/surroundings.hpp"
#include "objects/template_facts.hpp"
#include "objects/unknown_kinds.hpp"
#include "objects/unmodelled.hpp"

namespace gpupool::objects {
namespace {

bool is_our_kind(const Object& object) {
  return lower_case(object.api_version).starts_with("gpupool") ||
         (object.kind == "Flow" && object.value["spec"]["components"]);
}

void gather_objects(Workloads& workloads, const doc::Stream& stream) {
  constexpr std::size_t most_objects = 500'000;
  for (const doc::Value document : stream.documents) {
    const auto add = [&](const Object& object) {
      if (workloads.objects.size() == most_objects) {
        throw bad_input(object.value.where(),
                        fmt::format("the input has more than the limit of {} objects", most_objects),
                        "Check that it is the right file, or split it.");
      }
      workloads.objects.push_back({.object = object,
                                   .ref = decode_reference(object.kind, object.value, workloads.default_namespace),
                                   .document = document});
    };
    const auto check_list = [](const Object& list) {
      if (list.kind == "Snapshot")
        throw bad_input(list.value.where(), "is a snapshot, not workloads", "Give it to --snapshot.");
      if (const doc::Value token = list.value["metadata"]["continue"]; !token.view().empty()) {
        throw token.error("shows that the list is cut short", "Save the whole list.");
      }
    };
    visit_objects(document, {.object = add, .list = check_list});
  }
}

class DemandReader {
 public:
  explicit DemandReader(Workloads& workloads) : workloads_(workloads), kinds_(*workloads.kinds) {
    apply_surroundings(brought_, workloads);
    for (const Autoscaler& autoscaler : brought_.policies.autoscalers) autoscalers_[autoscaler.target] = &autoscaler;
    std::size_t with_rows = 0;
    for (const InputObject& input : workloads.objects) {
      present_.insert(input.ref);
      has_flow_ = has_flow_ || is_our_kind(input.object);
      with_rows += find_kind(kinds_, input.object.api_version, input.object.kind) != nullptr ? 1 : 0;
    }
    workloads.demands.reserve(std::min(with_rows, most_templates));
  }

  void read(InputObject& input) {
    const Object& object = input.object;
    if (object.api_version.empty()) {
      throw bad_input(object.value.where(), fmt::format("the {} has no apiVersion", object.kind), "Add it.");
    }
    if (is_our_kind(object)) return read_flow(input);
    if (is_descriptor(object)) {
      // Beside a flow, as in its folder, a descriptor only lends defaults.
      if (!has_flow_) add_flow(input, flow_of_descriptor(object.value));
      return;
    }
    if (group_of(object.api_version) == "videoflow.io") {
      throw object.value["kind"].error("is not a kind of Videoflow's", "Did you mean 'Component'?");
    }
    // `kubectl get all` lists a Deployment with its ReplicaSets and their pods, which are all one demand.
    const auto owner = decode_controller(object.value["metadata"], input.ref.ns);
    if (owner && *owner != input.ref && present_.contains(*owner)) return;
    const WorkloadKind* kind = find_kind(kinds_, object.api_version, object.kind);
    if (kind == nullptr && is_podless(kinds_, object.api_version, object.kind)) return;
    if (is_helm_test(object.value)) {
      workloads_.unmodelled.push_back({input.ref,
                                       object.value.where(),
                                       "it is a Helm test, which an install does not run, so it is not counted",
                                       Unmodelled::Affects::nothing,
                                       {},
                                       "helm-test"});
    } else if (kind != nullptr) {
      read_workload(input, *kind);
    } else if (auto unknown = about_unknown_kind(input, workloads_)) {
      workloads_.unmodelled.push_back(*std::move(unknown));
    }
  }

  void scale_down_replaced() {
    for (Demand& demand : workloads_.demands) {
      if (replaced_.contains(demand.workload)) demand.replicas = 0;
    }
  }

 private:
  void read_flow(InputObject& input) {
    if (input.object.kind != "Flow") {
      throw input.object.value["kind"].error(
          fmt::format("is {}, and -f takes a Flow", input.object.kind),
          input.object.kind == "WorkloadKinds" ? "Give this file to --workload-kinds." : "Did you mean 'Flow'?");
    }
    if (const doc::Value listed = input.object.value["spec"]["components"]; listed.type() == doc::Value::Type::list)
      check_template_count(workloads_.demands.size() + listed.items().size(), listed.where());
    add_flow(input, decode_flow(input.object.value, workloads_.notes, workloads_.may_name_files));
  }

  void add_flow(InputObject& input, Flow flow) {
    for (Component& component : flow.components) {
      Demand demand = component_demand(flow, component, workloads_.default_namespace);
      demand.facts = shared(facts_of_component());
      add(std::move(demand));
      component.gpu = workloads_.demands.back().gpu;  // now with the size that "auto" stands for
    }
    input.flow = workloads_.flows.size();
    workloads_.flows.push_back(std::move(flow));
  }

  void read_workload(InputObject& input, const WorkloadKind& kind) {
    const doc::Value object = input.object.value;
    settle_name(input);
    input.kind = &kind;
    check_required_fields(input);
    FoundTemplates found = find_templates(kind, object, input.ref.ns, *workloads_.library);
    input.templates = std::move(found.templates);
    check_workload(input, found.references.missing.empty());
    for (const MissingReference& missing : found.references.missing) workloads_.wanted.insert(missing.object);
    replaced_.insert(found.references.replaced.begin(), found.references.replaced.end());
    for (Unmodelled& doubt : found.doubts) workloads_.unmodelled.emplace_back(std::move(doubt)).object = input.ref;
    const auto autoscaler = autoscalers_.find(input.ref);
    std::vector<Demand> demands = decode_demands(kind, object, input.ref, input.templates,
                                                 autoscaler == autoscalers_.end() ? nullptr : autoscaler->second);
    for (Unmodelled& part : unmodelled_parts(input, found.references, demands))
      workloads_.unmodelled.push_back(std::move(part));
    for (std::size_t i = 0; i < demands.size(); ++i) {
      demands[i].facts = shared(decode_template_facts(kind, object, input.templates[i], demands[i]));
      add(std::move(demands[i]));
    }
  }

  // A large input's templates are mostly alike in these.
  Rare<TemplateFacts> shared(TemplateFacts facts) {
    if (facts != *last_facts_) last_facts_ = Rare(std::move(facts));
    return last_facts_;
  }

  void settle_name(InputObject& input) {
    const doc::Value metadata = input.object.value["metadata"];
    if (input.ref.name.empty()) {
      throw bad_input(metadata.where(), fmt::format("the {} has no metadata.name", input.ref.kind),
                      "Give it a name; or the file is cut off.");
    }
    if (contains(input.ref.name + input.ref.ns, "{{")) {
      throw bad_input(metadata.where(), "is an unrendered Helm template: it still holds {{ ... }}",
                      "Render it first: helm template CHART | gpupool plan -f -");
    }
    // Each use of a generateName is another object.
    if (!metadata["name"]) input.ref.name += std::to_string(++generated_[input.ref]);
  }

  void add(Demand demand) {
    constexpr std::int64_t most_pods = 10 * most_replicas;
    check_template_count(workloads_.demands.size() + 1, demand.where);
    const auto [first, is_new] = places_.try_emplace({demand.workload, demand.role}, workloads_.demands.size());
    if (!is_new) {
      throw bad_input(
          demand.where,
          fmt::format("{} {}/{} is given twice; the first is at {}", demand.workload.kind, demand.workload.ns,
                      display_name(demand), to_string(workloads_.demands[first->second].where)),
          "Remove or rename the duplicate.");
    }
    if ((pods_ += demand.replicas) > most_pods) {
      throw bad_input(demand.where,
                      fmt::format("the input asks for more than the limit of {} replicas in all", most_pods),
                      "Check the counts.");
    }
    if (auto doubt = llm::size_from_model(demand, workloads_.models))
      workloads_.unmodelled.push_back(std::move(*doubt));
    workloads_.demands.push_back(std::move(demand));
  }

  Workloads& workloads_;
  const WorkloadKinds& kinds_;
  std::set<ObjectRef> replaced_;
  Snapshot brought_;
  std::map<ObjectRef, const Autoscaler*> autoscalers_;  // by target
  std::set<ObjectRef> present_;
  std::map<ObjectRef, int> generated_;
  std::map<std::pair<ObjectRef, std::string>, std::size_t> places_;  // among the demands
  Rare<TemplateFacts> last_facts_;
  std::int64_t pods_ = 0;
  bool has_flow_ = false;
};

Workloads with_demands(Workloads workloads, const Snapshot* cluster) {
  for (const doc::Stream& stream : workloads.streams) gather_objects(workloads, stream);
  if (workloads.objects.empty()) {
    throw bad_input({workloads.streams.empty() ? "" : workloads.streams.front().name}, "is empty: it holds no object",
                    "Check the command that wrote it.");
  }
  workloads.objects.shrink_to_fit();
  const auto library = std::make_shared<Library>(*workloads.kinds);
  if (cluster != nullptr) library->add(*cluster);
  for (const InputObject& input : workloads.objects)
    library->add(input.object.api_version, input.ref, input.object.value);
  workloads.library = library;
  DemandReader reader(workloads);
  for (InputObject& input : workloads.objects) reader.read(input);
  reader.scale_down_replaced();
  return workloads;
}

// A ComputeDomain's controller makes the claim template that pods name. It is for NVLink channels, not for GPUs.
void add_channel_template(Snapshot& cluster, const InputObject& input) {
  if (input.object.kind != "ComputeDomain" || group_of(input.object.api_version) != "resource.nvidia.com") return;
  const doc::Value name = input.object.value["spec"]["channel"]["resourceClaimTemplate"]["name"];
  const DeviceRequest channel{.device_class = "compute-domain-default-channel.nvidia.com"};
  if (name) cluster.devices.templates.push_back({input.ref.ns, name.text(), {.requests = {{channel}}}});
}

}  // namespace

std::vector<doc::Stream> read_streams(const std::vector<std::string>& paths) {
  std::vector<doc::Stream> streams;
  doc::SizeTotal total;
  for (const std::string& path : paths) {
    bool has_content = false;
    for (const std::string& file : input_files({path})) {
      streams.push_back(doc::parse_file(file));
      total.add(streams.back());
      doc::expect_whole(streams.back());
      has_content = has_content || !streams.back().documents.empty();
    }
    // In a folder, a chart's disabled template is an empty file. By itself, one is a step that failed.
    if (!has_content) {
      throw bad_input({doc::file_label(path)}, "is empty: it holds no object", "Check the command that wrote it.");
    }
  }
  return streams;
}

Workloads decode_workloads(std::vector<doc::Stream> streams, const WorkloadSources& sources) {
  return with_demands({.streams = std::move(streams),
                       .default_namespace = sources.default_namespace,
                       .kinds = std::make_shared<WorkloadKinds>(load_kinds(sources.kind_files)),
                       .models = sources.models,
                       .may_name_files = sources.may_name_files},
                      nullptr);
}

void look_up_references(Workloads& workloads, const Snapshot& cluster) {
  const auto refers = [](const InputObject& input) { return input.kind != nullptr && !input.kind->references.empty(); };
  if (std::ranges::none_of(workloads.objects, refers)) return;
  // What was read before goes first, so that the two are not held at once.
  workloads = {.streams = workloads.streams,
               .default_namespace = workloads.default_namespace,
               .kinds = workloads.kinds,
               .models = workloads.models,
               .may_name_files = workloads.may_name_files};
  workloads = with_demands(std::move(workloads), &cluster);
}

Workloads read_workloads(const WorkloadSources& sources) {
  return decode_workloads(read_streams(sources.paths), sources);
}

void for_each_template(Workloads& workloads, const std::function<void(const PodTemplate&, Demand&)>& of_workload,
                       const std::function<void(const Component&, Demand&)>& of_flow) {
  // The demands are in the order of the objects that gave them.
  std::size_t next = 0;
  for (const InputObject& input : workloads.objects) {
    for (const PodTemplate& found : input.templates) of_workload(found, workloads.demands.at(next++));
    if (!input.flow) continue;
    for (const Component& component : workloads.flows[*input.flow].components) {
      if (of_flow) of_flow(component, workloads.demands.at(next));
      ++next;
    }
  }
}

void apply_surroundings(Snapshot& cluster, const Workloads& workloads) {
  std::vector<VolumeClaim>& claims = cluster.policies.volume_claims;
  const std::size_t claims_before = claims.size();
  for (const InputObject& input : workloads.objects) {
    add_surrounding(cluster, input.object.api_version, input.object.kind, input.object.value,
                    workloads.default_namespace);
    add_channel_template(cluster, input);
  }
  for (std::size_t i = claims_before; i < claims.size(); ++i) claims[i].is_new = true;
  settle_surroundings(cluster);
}

void release_text(Workloads& workloads) {
  workloads.objects = std::vector<InputObject>();
  workloads.library.reset();
  workloads.streams.clear();
}

}  // namespace gpupool::objects
