#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/inputs.hpp"
#include "cli/models.hpp"
#include "cli/one_host.hpp"
#include "llm/demands.hpp"
#include "llm/names.hpp"
#include "local/grant_record.hpp"
#include "local/launcher.hpp"
#include "local/reservation.hpp"
#include "local/servers.hpp"
#include "model/names.hpp"
#include "report/findings.hpp"
#include "report/local.hpp"

namespace gpupool::cli {
namespace {

// Here a path in a command is a path on this host. A folder that is no model is the server's own affair.
llm::ModelFinder local_model_finder(const Arguments& arguments) {
  return llm::remembering([arguments](const std::string& name) -> std::optional<llm::Model> {
    try {
      auto model = model_at(name);
      return model ? model : stored_model(arguments, name);
    } catch (const Error& error) {
      return llm::Model{.name = name, .unknown = error.what()};
    }
  });
}

void refuse_if_not_sized(const std::vector<Unmodelled>& doubts) {
  if (doubts.empty()) return;
  throw Error(ErrorKind::environment, fmt::format("nothing was started: {}: {}", doubts[0].object.name, doubts[0].what),
              doubts[0].remedy);
}

local::Worker sized_from_its_model(local::Worker worker, const Arguments& arguments) {
  Demand demand{.workload = {.name = worker.request.worker},
                .gpu = GpuMemory{.automatic = true},
                .pod = {.containers = {{.requests = {{std::string(names::nvidia_gpu), worker.request.devices}}}}},
                .server = local::server_of(worker)};
  if (const auto doubt = llm::size_from_model(demand, local_model_finder(arguments))) refuse_if_not_sized({*doubt});
  local::set_demand(worker, demand.gpu);
  return worker;
}

local::Worker worker_from_command_line(const Arguments& arguments) {
  local::Request request{.worker = std::filesystem::path(arguments.operands[0]).filename().string(),
                         .devices = arguments.integer("gpus", 0, 1024)};
  if (arguments.text("fallback") == "none") request.fallback = Component::Fallback::none;
  if (arguments.text("gpu-memory") == "auto") return sized_from_its_model({request, arguments.operands}, arguments);
  if (arguments.has("gpu-memory")) {
    request.memory = parse_memory(arguments.text("gpu-memory"));
    if (!request.memory || request.memory->value <= 0 || request.memory->value > std::int64_t{1} << 30) {
      throw bad_input({}, fmt::format("--gpu-memory: '{}' cannot be used", arguments.text("gpu-memory")),
                      "Give a size with its unit, such as 10Gi.");
    }
    if (request.devices != 1) {
      throw bad_input({}, fmt::format("--gpu-memory is part of one GPU, and --gpus asks for {}", request.devices),
                      "Keep one of the two.");
    }
  }
  return {.request = request, .command = arguments.operands};
}

std::vector<local::Worker> workers_to_run(const Arguments& arguments) {
  const bool has_file = arguments.has("filename");
  if (has_file == !arguments.operands.empty()) {
    throw bad_input({}, has_file ? "both a flow and a command were given" : "there is nothing to run",
                    "Give either -f FLOW, or -- COMMAND.");
  }
  if (!has_file) return {worker_from_command_line(arguments)};
  for (const char* flag : {"gpus", "gpu-memory", "fallback"}) {
    if (arguments.has(flag)) {
      throw bad_input({}, fmt::format("--{} is for a single command", flag), "In a flow, set each component's 'gpu'.");
    }
  }
  const objects::Workloads workloads =
      objects::decode_workloads(load_streams(arguments), {.models = local_model_finder(arguments)});
  for (const Finding& note : workloads.notes) remark("note: " + to_string(note.where) + ": " + note.message);
  const auto manifest = std::ranges::find(workloads.demands, false, &Demand::from_flow);
  if (manifest != workloads.demands.end() || workloads.flows.empty()) {
    throw bad_input(manifest != workloads.demands.end() ? manifest->where : Location{workloads.streams.at(0).name},
                    "only a flow (kind: Flow) can be run on this host",
                    "Kubernetes manifests go to 'plan' and 'deploy'.");
  }
  if (std::ranges::all_of(workloads.objects, [](const auto& input) { return input.flow.has_value(); }))
    refuse_if_not_sized(workloads.unmodelled);
  return local::workers_of(workloads.flows);
}

local::LaunchOptions launch_options(const Arguments& arguments, const std::vector<local::Worker>& workers) {
  local::LaunchOptions options{.attached = !arguments.operands.empty(), .grace = arguments.duration("grace-period")};
  options.on_line = [](const local::Worker& worker, local::LaunchOptions::Stream stream, std::string_view line) {
    const std::string text = fmt::format("[{}] {}\n", worker.request.worker, line);
    stream == local::LaunchOptions::Stream::out ? print(text) : print_remarks(text);
  };
  options.on_not_started = [](const local::Worker& worker, std::string_view cause) {
    remark(fmt::format("error: cannot start '{}': {}", worker.command[0], cause));
  };
  options.on_failure = [attached = options.attached, count = workers.size()](const local::Worker& worker, int code) {
    if (attached) return;
    remark(
        fmt::format("error: {} exited with {}{}", worker.request.worker, code, count > 1 ? "; stopping the flow" : ""));
  };
  return options;
}

local::Allocation with_servers_checked(local::Allocation allocation, const std::vector<local::Worker>& workers,
                                       const Arguments& arguments) {
  for (Finding& finding : local::check_servers(workers, allocation.grants, local_model_finder(arguments))) {
    if (finding.severity == Severity::error && !arguments.has("start-anyway") && !allocation.refusal) {
      allocation.refusal = {.reason = finding.message.substr(0, finding.message.size() - 1),
                            .remedy = finding.remedy + " --start-anyway starts it as it is."};
      continue;
    }
    finding.severity = std::min(finding.severity, Severity::warning);
    allocation.findings.push_back(std::move(finding));
  }
  if (allocation.refusal) allocation.grants.clear();
  return allocation;
}

int run_on_this_host(const Arguments& arguments) {
  require_linux();
  const bool dry_run = arguments.has("dry-run");
  if (arguments.has("output") && !dry_run) {
    throw bad_input({}, "-o means something only with --dry-run", "Standard output belongs to the workers.");
  }
  std::vector<local::Worker> workers = workers_to_run(arguments);
  local::LaunchOptions options = launch_options(arguments, workers);
  local::AllocationRules rules;
  if (arguments.text("gpu-policy") == "strict") {
    rules.policy = local::Policy::strict;
    rules.headroom_bytes = local::headroom_from_environment().value_or(rules.headroom_bytes);
  }

  local::Reservation reservation(workers, rules);
  if (dry_run) reservation.release();
  local::set_fractions(workers, reservation.allocation().grants, local_model_finder(arguments));
  const local::Allocation allocation = with_servers_checked(reservation.allocation(), workers, arguments);
  if (wants_document(arguments)) {
    print_document(report::allocation_json(allocation), arguments);
  } else {
    if (dry_run && !allocation.refusal)
      print_page(report::allocation_page(allocation, screen_for(arguments)), arguments);
    print_remarks(report::findings_text(allocation.findings, remark_screen(arguments)));
  }
  if (const auto& refusal = allocation.refusal) {
    throw Error(refusal->proven ? ErrorKind::refused : ErrorKind::environment,
                "nothing was started: " + refusal->reason, refusal->remedy);
  }
  if (dry_run) return 0;

  for (std::size_t i = 0; i < workers.size(); ++i) {
    for (const auto& [name, value] : grant_environment(allocation.grants[i])) workers[i].environment[name] = value;
  }
  options.on_all_started = [&](const std::vector<int>& processes) { reservation.note_started(processes); };
  return local::launch(workers, options);
}

}  // namespace

Command run_command() {
  const Flags own{{.name = "filename",
                   .help = "A flow file, or - for standard input",
                   .value = "FILE",
                   .letter = 'f',
                   .repeatable = true},
                  {.name = "gpus", .help = "Whole GPUs for COMMAND", .value = "N", .fallback = "1"},
                  {.name = "gpu-memory",
                   .help = "Part of one GPU for COMMAND, such as 10Gi, or auto for an LLM server",
                   .value = "SIZE"},
                  {.name = "fallback",
                   .help = "Whether 'grant' lets COMMAND go on with less",
                   .value = "TO",
                   .fallback = "cpu",
                   .choices = {"cpu", "none"}},
                  {.name = "gpu-policy",
                   .help = "Wrap round when GPUs run out, or start nothing unless all fits",
                   .value = "POLICY",
                   .fallback = "shared",
                   .choices = {"shared", "strict"}},
                  {.name = "grace-period",
                   .help = "How long workers get to stop before they are killed",
                   .value = "TIME",
                   .fallback = "10s"},
                  {.name = "start-anyway", .help = "Start an LLM server even if its model cannot fit its GPUs"},
                  {.name = "dry-run", .help = "Print the grants and start nothing"}};
  return {.name = "run",
          .summary = "Run a flow or one command on this machine's GPUs",
          .description =
              "Each worker sees exactly its own devices. A worker that fails stops the rest and sets the exit "
              "code. The strict policy keeps accounts; nothing on one host enforces a memory budget.",
          .examples = {"run -f flow.yaml", "run --gpus 2 -- python train.py",
                       "run --gpu-policy strict --gpu-memory 10Gi -- python serve.py"},
          .flags = own + model_flags() + output_flags(),
          .operands = "[-- COMMAND...]",
          .run = run_on_this_host};
}

}  // namespace gpupool::cli
