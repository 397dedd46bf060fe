#include "cli/what_if.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/machines.hpp"
#include "cluster/new_nodes.hpp"

namespace gpupool::cli {
namespace {

AddedNodes parse_added_nodes(const std::string& text) {
  const std::size_t equals = text.find('=');
  const auto count = equals == std::string::npos ? 1 : parse_integer(text.substr(equals + 1));
  if (!text.empty() && equals > 0 && count >= 1 && count <= most_new_nodes) return {text.substr(0, equals), *count};
  throw bad_input(
      {}, fmt::format("--add-node: '{}' is not NAME, TYPE, NAME=N or TYPE=N", text),
      fmt::format("Give a node or an instance type, and from 1 to {} nodes, such as h100-1=2.", most_new_nodes));
}

Error no_such(const std::string& flag, const std::string& what, const std::string& name,
              const std::vector<std::string>& known) {
  return bad_input({}, fmt::format("{}: there is no {} '{}'", flag, what, name),
                   std::string(trim(suggestion(name, known) + " 'gpupool usage' lists the GPU nodes.")));
}

std::vector<std::string> node_names_of(const Snapshot& cluster) {
  std::vector<std::string> known(cluster.nodes.size());
  std::ranges::transform(cluster.nodes, known.begin(), &Node::name);
  return known;
}

void check_can_be_added(const Snapshot& cluster, const std::string& like) {
  std::set<std::string> types;
  for (const Node& node : cluster.nodes) types.insert(lower_case(value_of(node.labels, names::instance_type)));
  for (const Machine& machine : known_machines()) types.insert(lower_case(machine.name));
  if (find_node(cluster, like) != nullptr || types.contains(lower_case(like))) return;
  std::vector<std::string> known = node_names_of(cluster);
  known.insert(known.end(), types.begin(), types.end());
  throw no_such("--add-node", "node or known instance type", like, known);
}

}  // namespace

Flags what_if_flags() {
  return {{.name = "without-node",
           .help = "Plan as if this node were drained; -f is then optional",
           .value = "NAME",
           .repeatable = true},
          {.name = "without-nodes",
           .help = "The same for every node with these labels",
           .value = "SELECTOR",
           .repeatable = true},
          {.name = "add-node",
           .help = "Plan with N more nodes like this one, or of this instance type",
           .value = "NAME|TYPE[=N]",
           .repeatable = true}};
}

bool takes_nodes_away(const Arguments& arguments) {
  return arguments.has("without-node") || arguments.has("without-nodes");
}

std::string what_if_flag(const Arguments& arguments) {
  for (const Flag& flag : what_if_flags()) {
    if (arguments.has(flag.name)) return fmt::format("--{}", flag.name);
  }
  return {};
}

void read_what_if(const Arguments& arguments, PlanOptions& options) {
  options.without_nodes = arguments.all("without-node");
  for (const std::string& text : arguments.all("without-nodes")) {
    // As from a shell variable that was never set.
    if (trim(text).empty()) throw bad_input({}, "--without-nodes is empty", "Give a selector, such as pool=old.");
    options.retired.push_back(parse_selector(text, "--without-nodes"));
  }
  std::int64_t added = 0;
  for (const std::string& text : arguments.all("add-node"))
    added += options.added_nodes.emplace_back(parse_added_nodes(text)).count;
  if (added > most_new_nodes)
    throw bad_input({}, fmt::format("--add-node: {} nodes are more than the limit of {}", added, most_new_nodes),
                    "Add fewer.");
}

void resolve_what_if(const Snapshot& cluster, PlanOptions& options) {
  for (const std::string& name : options.without_nodes) {
    if (find_node(cluster, name) == nullptr) throw no_such("--without-node", "node", name, node_names_of(cluster));
  }
  for (const Selector& selector : options.retired) {
    const std::size_t before = options.without_nodes.size();
    for (const Node& node : cluster.nodes) {
      if (matches(selector, node.labels)) options.without_nodes.push_back(node.name);
    }
    if (options.without_nodes.size() > before) continue;
    throw bad_input({}, fmt::format("--without-nodes: no node matches '{}'", to_string(selector)),
                    "'kubectl get nodes --show-labels' lists the labels. For one node by name, use --without-node.");
  }
  for (const AddedNodes& more : options.added_nodes) check_can_be_added(cluster, more.like);
}

}  // namespace gpupool::cli
