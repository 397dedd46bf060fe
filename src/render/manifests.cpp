#include "render/manifests.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "doc/edit.hpp"
#include "objects/flow.hpp"
#include "render/assembled.hpp"
#include "render/flow_objects.hpp"
#include "render/pod_spec.hpp"

namespace gpupool::render {
namespace {

using objects::InputObject;

// What becomes of one document of the input.
struct DocumentChange {
  Json wanted;  // null while it is as it was
  std::vector<const InputObject*> dropped;
  std::vector<Json> added;  // they follow it
  bool held_mig_config = false;
};

// Documents into one stream.
class OutputStream {
 public:
  explicit OutputStream(bool json) : json_(json) {}

  void add(const Json& object) { add_text(json_ ? doc::json_text(object) : doc::yaml_text(object)); }

  void add_text(std::string_view document) {
    if (!text_.empty() && !text_.ends_with('\n')) text_ += line_end_;
    if (contains(document, "\r\n")) line_end_ = "\r\n";
    const std::string_view first = first_content(document);
    if (!json_ && !text_.empty() && !first.starts_with("---")) {
      // A directive may only follow a document that has been ended.
      if (!first.starts_with('%')) text_ += "---" + line_end_;
      if (first.starts_with('%') && !trim(text_).ends_with("\n...")) text_ += "..." + line_end_;
    } else if (!json_ && text_.empty()) {
      opens_like_json_ = trim(document).starts_with('{');
    }
    text_ += document;
    ++documents_;
  }

  // kubectl takes a stream that opens with a brace for JSON, to its end.
  [[nodiscard]] std::string text() && {
    if (opens_like_json_ && documents_ > 1) text_.insert(0, "---" + line_end_);
    return std::move(text_);
  }

 private:
  static std::string_view first_content(std::string_view text) {
    for (text = trim(text); text.starts_with('#');) text = trim(text.substr(std::min(text.find('\n'), text.size())));
    return text;
  }

  bool json_;
  bool opens_like_json_ = false;
  int documents_ = 0;
  std::string line_end_ = "\n";
  std::string text_;
};

class ManifestWriter {
 public:
  ManifestWriter(const objects::Workloads& workloads, const Plan& plan, const ManifestOptions& options)
      : workloads_(workloads), plan_(plan), options_(options) {
    for (const WorkloadPlan& workload : plan.workloads)
      plans_[{workload.demand.workload, workload.demand.role}] = &workload;
    for (const InputObject& input : workloads.objects) present_.insert(input.ref);
    for (const InputObject& input : workloads.objects) {
      for (const objects::PodTemplate& found : input.templates) edit_template(input, found);
      if (input.flow) replace_flow(input);
    }
    edit_assembled_templates();
    for (const InputObject& input : workloads.objects) drop_if_spent(input);
  }

  std::string write() {
    std::vector<doc::Piece> pieces;
    for (const doc::Stream& stream : workloads_.streams)
      std::ranges::copy(doc::pieces_of(stream), std::back_inserter(pieces));
    all_json_ =
        std::ranges::all_of(pieces, [&](const doc::Piece& piece) { return piece.is_json; }) && workloads_.flows.empty();
    OutputStream out(all_json_);
    mig_pending_ = options_.mig_document.has_value();
    for (const doc::Piece& piece : pieces) write_piece(out, piece);
    write_mig_document(out);
    return std::move(out).text();
  }

 private:
  using Key = std::pair<ObjectRef, std::string>;

  DocumentChange& change_of(doc::Value document) { return changes_[{document.tree(), document.index()}]; }

  [[nodiscard]] const WorkloadPlan& plan_of(const Key& key) const {
    const WorkloadPlan& workload = *plans_.at(key);
    const bool gets_none = workload.resource.empty() && workload.claim.empty() && plan_.mode != GpuMode::shared;
    if (gets_none && !std::holds_alternative<NoGpu>(workload.demand.gpu)) {
      throw Error(ErrorKind::refused, "no GPU resource in this cluster suits " + to_string(key.first),
                  "`gpupool plan` says why.");
    }
    return workload;
  }

  void edit_template(const InputObject& input, const objects::PodTemplate& found) {
    const Key key{input.ref, found.role};
    const WorkloadPlan& workload = plan_of(key);
    const Resources limits = objects::gpu_requests(found.pod());  // as written: the plan's has been admitted
    PodSpecEdit edit{
        .old_resource = limits.empty() ? "" : limits.begin()->first,
        .container_keys = found.rule->containers,
        .default_container = found.metadata()["annotations"]["kubectl.kubernetes.io/default-container"].text()};
    if (!workload.claim.empty()) edit.claim_template = add_claim_template(input, workload);
    const Json before = doc::to_json(found.spec());
    Json after = before;
    write_plan(after, workload, edit);
    once_used_.insert({"ResourceClaimTemplate", input.ref.ns, rendered_template_name(before)});
    still_used_.insert({"ResourceClaimTemplate", input.ref.ns, rendered_template_name(after)});
    const bool is_shared = plan_.mode == GpuMode::shared && !is_for_other_accelerator(workload.demand.gpu);
    const bool was_shared = found.metadata()["annotations"][objects::gpu_mode_annotation].view() == "shared";
    const bool changes_mode = is_shared != was_shared && !std::holds_alternative<NoGpu>(workload.demand.gpu);
    if (found.rule->is_assembled()) {
      assembled_[&input].push_back({&found, &workload, edit, changes_mode ? std::optional(plan_.mode) : std::nullopt,
                                    after != before || changes_mode});
    } else if (after != before || changes_mode) {
      const auto spec = found.home_of({"spec"});
      if (!spec) throw cannot_render(input, found, "its pod template is in another object");
      objects::place_in(edited_object(input), *spec) = std::move(after);
      if (changes_mode)
        write_mode(objects::place_in(edited_object(input), found.home_of({"metadata"}).value_or(*spec)), plan_.mode);
    }
  }

  Json& edited_object(const InputObject& input) {
    Json& wanted = change_of(input.document).wanted;
    if (wanted.is_null()) wanted = doc::to_json(input.document);
    edited_.insert(&input);
    return objects::place_in(wanted, input.object.path);
  }

  // These come last: a Rollout needs no edit of its own where the Deployment that it refers to has had one.
  void edit_assembled_templates() {
    if (assembled_.empty()) return;
    objects::Library library = *workloads_.library;
    std::vector<doc::Stream> texts;
    for (const InputObject* input : edited_) {
      texts.push_back(doc::parse_reply(doc::inline_text(edited_object(*input)), to_string(input->ref)));
      library.add(input->object.api_version, input->ref, texts.back().root());
    }
    for (const auto& [input, edits] : assembled_) {
      if (std::ranges::none_of(edits, &AssembledEdit::changes)) continue;
      write_assembled(edited_object(*input), *input, edits, library);
    }
  }

  std::string add_claim_template(const InputObject& input, const WorkloadPlan& workload) {
    Json made = claim_template(workload, plan_.dra_sharing);
    std::string name = made["metadata"]["name"];
    // It must land wherever its workload does.
    if (!input.object.value["metadata"]["namespace"]) made["metadata"].erase("namespace");
    if (present_.insert({"ResourceClaimTemplate", input.ref.ns, name}).second) {
      change_of(input.document).added.push_back(std::move(made));
    }
    return name;
  }

  void replace_flow(const InputObject& input) {
    const Flow& flow = workloads_.flows.at(*input.flow);
    for (const Component& component : flow.components) {
      const WorkloadPlan& workload =
          plan_of({objects::component_demand(flow, component, workloads_.default_namespace).workload, ""});
      std::ranges::move(component_objects(component, workload, plan_, options_.gpu_autoscaling),
                        std::back_inserter(change_of(input.document).added));
    }
  }

  [[nodiscard]] bool drops_mig_document() const { return !options_.keep_mig_document || options_.mig_document; }

  void drop_if_spent(const InputObject& input) {
    const bool is_old_map = is_mig_config_map(input) && drops_mig_document();
    const bool is_old_template = once_used_.contains(input.ref) && !still_used_.contains(input.ref);
    if (!input.flow && !objects::is_descriptor(input.object) && !is_old_map && !is_old_template) return;
    DocumentChange& change = change_of(input.document);
    change.dropped.push_back(&input);
    change.held_mig_config = change.held_mig_config || is_old_map;
  }

  // Null where it is all comments.
  [[nodiscard]] Json mig_config_map() const { return doc::to_json(doc::parse(options_.mig_document->yaml, "").root()); }

  void write_mig_document(OutputStream& out) {
    if (!std::exchange(mig_pending_, false)) return;
    if (!all_json_) return out.add_text(options_.mig_document->yaml);
    if (const Json map = mig_config_map(); !map.is_null()) out.add(map);
  }

  void write_piece(OutputStream& out, const doc::Piece& piece) {
    if (!piece.document) {
      return is_mig_document(piece.text) && drops_mig_document() ? write_mig_document(out) : out.add_text(piece.text);
    }
    DocumentChange& change = change_of(piece.document);
    if (change.dropped.empty() || !change.dropped.front()->object.path.empty()) {
      const std::string text = edited_piece(piece, change);
      // JSON has no comments to keep, and YAML does not take all of it.
      out.add_text(piece.is_json && !all_json_ ? doc::yaml_text(doc::to_json(doc::parse(text, "").root())) : text);
    }
    for (const Json& object : change.added) out.add(object);
    if (change.held_mig_config) write_mig_document(out);
  }

  // Changing, removing and adding a list's items are separate edits, so that each comment stays with its own item.
  std::string edited_piece(const doc::Piece& piece, DocumentChange& change) {
    const Location where = piece.document.where();
    const bool holds_all =
        piece.document.type() == doc::Value::Type::map && piece.document["kind"].view() == "ResourceList";
    std::string text(piece.text);
    if (!change.wanted.is_null()) text = doc::edited(text, change.wanted, where);
    if (change.dropped.empty() && !holds_all) return text;
    Json wanted = change.wanted.is_null() ? doc::to_json(piece.document) : change.wanted;
    for (auto input = change.dropped.rbegin(); input != change.dropped.rend(); ++input) {
      const objects::Path& path = (*input)->object.path;
      objects::place_in(wanted, {path.begin(), path.end() - 1}).erase(std::stoul(path.back()));
    }
    if (!holds_all) return wanted.empty() ? "" : doc::edited(text, wanted, where);
    text = doc::edited(text, wanted, where);
    for (Json& object : std::exchange(change.added, {})) wanted["items"].push_back(std::move(object));
    if (std::exchange(mig_pending_, false) && !mig_config_map().is_null()) wanted["items"].push_back(mig_config_map());
    return doc::edited(text, wanted, where);
  }

  const objects::Workloads& workloads_;
  const Plan& plan_;
  const ManifestOptions& options_;
  std::map<Key, const WorkloadPlan*> plans_;
  std::map<std::pair<const doc::Tree*, std::uint32_t>, DocumentChange> changes_;
  std::map<const InputObject*, std::vector<AssembledEdit>> assembled_;
  std::set<const InputObject*> edited_;
  std::set<ObjectRef> present_;
  std::set<ObjectRef> once_used_;  // claim templates of an earlier render
  std::set<ObjectRef> still_used_;
  bool all_json_ = false;
  bool mig_pending_ = false;
};

}  // namespace

std::string manifests(const objects::Workloads& workloads, const Plan& plan, const ManifestOptions& options) {
  return ManifestWriter(workloads, plan, options).write();
}

}  // namespace gpupool::render
