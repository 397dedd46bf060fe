#pragma once

#include <string>

#include "cli/command.hpp"
#include "rollout/run.hpp"

namespace gpupool::cli {

// What the commands that change a cluster share.

[[nodiscard]] Flags timeout_flags(const std::string& fallback);
// --dry-run and --yes.
[[nodiscard]] Flags consent_flags();

// Throws under --demo and --snapshot.
void require_live_cluster(const Arguments& arguments, const std::string& command);
// Returns under --yes, or when the user says yes. Without a terminal to ask on, throws.
void confirm(const Arguments& arguments, const std::string& question);

// Progress goes to standard error, with the time since `timer` began.
[[nodiscard]] rollout::Pacing pacing_for(const Arguments& arguments, rollout::Timer& timer);

// --flow-id, checked; empty when it is not given.
[[nodiscard]] std::string chosen_flow(const Arguments& arguments);

}  // namespace gpupool::cli
