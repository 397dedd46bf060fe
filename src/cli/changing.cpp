#include "cli/changing.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "base/text.hpp"
#include "cli/cluster.hpp"
#include "cli/console.hpp"
#include "cli/planning.hpp"
#include "http/url.hpp"

namespace gpupool::cli {

Flags timeout_flags(const std::string& fallback) {
  return {{.name = "timeout", .help = "How long to wait in all", .value = "TIME", .fallback = fallback}};
}

Flags consent_flags() {
  return {{.name = "dry-run", .help = "List every write, and make none"},
          {.name = "yes", .help = "Do not ask", .letter = 'y'}};
}

void require_live_cluster(const Arguments& arguments, const std::string& command) {
  if (!is_offline(arguments)) return;
  throw bad_input({}, command + " needs a live cluster, not --snapshot or --demo",
                  "`plan` and `render` work offline, and `make sandbox` starts a simulated cluster to try this on.");
}

void confirm(const Arguments& arguments, const std::string& question) {
  if (arguments.has("yes")) return;
  if (isatty(STDIN_FILENO) == 0) {
    throw bad_input({}, "nothing was changed: there is no terminal to ask on",
                    "Add --yes to go ahead, or --dry-run to see every write.");
  }
  const kube::Client client = connect(arguments);
  const std::string& context = client.config().context;
  print_remarks(printable(
      fmt::format("{} on {}? [y/N] ", question, context.empty() ? http::redacted(client.config().server) : context)));
  std::string answer;
  std::getline(std::cin, answer);
  answer = lower_case(trim(answer));
  if (answer != "y" && answer != "yes") throw Error(ErrorKind::refused, "nothing was changed");
}

rollout::Pacing pacing_for(const Arguments& arguments, rollout::Timer& timer) {
  const auto say = [&timer](const std::string& line) {
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(timer.elapsed()).count();
    remark(fmt::format("[{}:{:02}] {}", seconds / 60, seconds % 60, line));
  };
  return {.timer = timer, .limit = arguments.duration("timeout"), .say = say};
}

std::string chosen_flow(const Arguments& arguments) {
  if (!arguments.has("flow-id")) return {};
  // An empty one, as from an unset variable, must not come to mean every flow.
  Arguments only{.given = {{"flow-id", {arguments.text("flow-id")}}},
                 .fallbacks = {{"gpu-resource-name", "nvidia.com/gpu"}}};
  return plan_options(only, {}).flow_id;
}

}  // namespace gpupool::cli
