#include "cli/manual.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "base/version.hpp"
#include "cli/help.hpp"
#include "report/format.hpp"

namespace gpupool::cli {
namespace {

struct ManualEntry {
  std::string term;
  std::string meaning;
  auto operator<=>(const ManualEntry&) const = default;
};

struct ManualSection {
  std::string title;
  bool is_subsection = false;
  std::string synopsis;
  std::vector<std::string> paragraphs;
  std::string term_title;
  std::vector<ManualEntry> entries;
  std::vector<std::string> examples;
};

ManualSection exit_code_section() {
  return {
      .title = "Exit codes",
      .paragraphs = {"Data goes to standard output and remarks to standard error. 'run', and 'grant' with a command, "
                     "exit as the worker did: 128 plus the signal if one ended it, 127 if its program was not found."},
      .term_title = "Code",
      .entries = {
          {"0", "Fine."},
          {"1", "The answer is no."},
          {"2", "Bad input or usage."},
          {"3", "The environment: an unreachable server, GPU state that cannot be read, an ownership conflict."},
          {"4", "An operation failed."},
          {"5", "Incomplete. The records are kept; run the command again."}}};
}

ManualSection environment_section() {
  return {
      .title = "Environment",
      .paragraphs = {"Each GPUPOOL_GPU_ variable is also read under Videoflow's prefix, as VF_GPU_."},
      .term_title = "Variable",
      .entries = {
          {"KUBECONFIG, HOME", "The kubeconfig files to merge, as in kubectl; else ~/.kube/config."},
          {"KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT, POD_NAMESPACE",
           "In a pod without a kubeconfig: the API server and the namespace."},
          {"HTTPS_PROXY, HTTP_PROXY, NO_PROXY", "Proxies, in upper or lower case."},
          {"SSL_CERT_FILE",
           "The authorities to trust where no kubeconfig or flag names one, in place of the system's."},
          {"GPUPOOL_PROMETHEUS_TOKEN, GPUPOOL_PROMETHEUS_PASSWORD", "Credentials for Prometheus, in place of a file."},
          {"GPUPOOL_ACCESS_TOKEN", "What visitors of 'serve' must send, in place of a file."},
          {"HF_HUB_CACHE, HF_HOME, OLLAMA_MODELS", "Where downloaded models are, whose metadata sizes an LLM server."},
          {"HF_ENDPOINT, HF_TOKEN", "The hub that 'size --hub' asks, and the token for it."},
          {"TZDIR", "Where 'cost --time-zone' finds its zones. /usr/share/zoneinfo by default. TZ has no effect."},
          {"NO_COLOR, TERM", "Colour is off when NO_COLOR is not empty or TERM is dumb, unless --color is always."},
          {"CUDA_VISIBLE_DEVICES, CUDA_DEVICE_ORDER",
           "The devices that 'run' may hand out, and that 'devices', 'load' and 'grant' see."},
          {"GPUPOOL_GPU_HEADROOM_BYTES", "What the strict policy keeps free on a shared card. 1 GiB by default."},
          {"GPUPOOL_GPU_GRANT_JSON, GPUPOOL_GPU_COUNT, GPUPOOL_GPU_FALLBACK", "Set for a worker, and read by 'grant'."},
          {"GPUPOOL_COMPONENT, GPUPOOL_REPLICA", "Set by 'run' for each replica of a flow."},
          {"GPUPOOL_STATE_DIR", "Where a user's runs record their grants. /tmp/gpupool-UID by default."},
          {"GPUPOOL_NVIDIA_SMI_TIMEOUT", "How long nvidia-smi may take. 10s by default."}}};
}

ManualEntry manual_entry_of(const Flag& flag) { return {spelling_of(flag), meaning_of(flag)}; }

// A flag that this many commands have alike is described once.
constexpr std::size_t commands_to_share_a_flag = 4;
using FlagUsers = std::map<ManualEntry, std::vector<std::string>>;

FlagUsers shared_flag_users(const std::vector<Command>& commands) {
  FlagUsers users;
  for (const Command& command : commands) {
    for (const Flag& flag : command.flags) users[manual_entry_of(flag)].push_back(command.name);
  }
  std::erase_if(users, [](const auto& flag) { return flag.second.size() < commands_to_share_a_flag; });
  return users;
}

ManualSection command_section(const Command& command, const FlagUsers& shared) {
  ManualSection section{.title = command.name,
                        .is_subsection = true,
                        .synopsis = synopsis_of(command, "gpupool"),
                        .paragraphs = {std::string(trim(command.summary + ". " + command.description))},
                        .term_title = "Flag"};
  for (const Flag& flag : command.flags) {
    if (!shared.contains(manual_entry_of(flag))) section.entries.push_back(manual_entry_of(flag));
  }
  for (const std::string& example : command.examples) section.examples.push_back("gpupool " + example);
  return section;
}

std::vector<ManualSection> manual_sections(const std::vector<Command>& commands) {
  const FlagUsers shared = shared_flag_users(commands);
  std::vector<ManualSection> sections{
      {.title = "Commands",
       .paragraphs = {"Flags may come before the command. Those that several commands take are under Shared flags."}}};
  for (const Command& command : commands) sections.push_back(command_section(command, shared));

  std::map<std::vector<std::string>, std::vector<ManualEntry>> groups;
  for (const auto& [flag, users] : shared) groups[users].push_back(flag);
  sections.push_back({.title = "Shared flags"});
  for (const auto& [users, flags] : groups) {
    sections.push_back(
        {.title = "For " + join(users, ", "), .is_subsection = true, .term_title = "Flag", .entries = flags});
  }
  sections.insert(sections.end(), {exit_code_section(), environment_section()});
  return sections;
}

std::string roff_line(std::string_view text) {
  // Left alone, these would be typeset, and an example could not be pasted into a shell.
  const std::map<char32_t, const char*> names{{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"}, {'"', "\\(dq"},
                                              {'`', "\\(ga"}, {'~', "\\(ti"}, {'^', "\\(ha"}};
  std::string line = text.starts_with('.') ? "\\&" : "";
  while (const auto character = first_character(text)) {
    const auto name = names.find(character->code);
    if (name != names.end()) {
      line += name->second;
    } else {
      line += character->bytes == 1 ? std::string(1, text[0]) : fmt::format("\\[u{:04X}]", unsigned{character->code});
    }
    text.remove_prefix(character->bytes);
  }
  return line + "\n";
}

std::string roff_section(const ManualSection& section) {
  std::string title = section.title;
  if (!section.is_subsection) std::ranges::transform(title, title.begin(), [](char c) { return std::toupper(c); });
  std::vector<std::string> blocks;
  if (!section.synopsis.empty()) blocks.push_back(".B " + roff_line(section.synopsis));
  for (const std::string& paragraph : section.paragraphs) blocks.push_back(roff_line(paragraph));
  std::string text = (section.is_subsection ? ".SS " : ".SH ") + roff_line(title) + join(blocks, ".PP\n");
  for (const ManualEntry& entry : section.entries)
    text += ".TP\n.B " + roff_line(entry.term) + roff_line(entry.meaning);
  if (section.examples.empty()) return text;
  text += ".PP\n.EX\n";
  for (const std::string& example : section.examples) text += roff_line(example);
  return text + ".EE\n";
}

std::string markdown_section(const ManualSection& section) {
  std::string text = (section.is_subsection ? "\n### " : "\n## ") + section.title + "\n";
  if (!section.synopsis.empty()) text += "\n`" + section.synopsis + "`\n";
  for (const std::string& paragraph : section.paragraphs) text += "\n" + report::markdown_text(paragraph) + "\n";
  if (!section.entries.empty()) text += "\n| " + section.term_title + " | Meaning |\n| --- | --- |\n";
  for (const ManualEntry& entry : section.entries) {
    text += fmt::format("| `{}` | {} |\n", join(split(entry.term, '|'), "\\|"), report::markdown_text(entry.meaning));
  }
  return section.examples.empty() ? text : text + "\n```sh\n" + join(section.examples, "\n") + "\n```\n";
}

}  // namespace

std::string manual_as_man_page(const std::vector<Command>& commands) {
  std::string page = fmt::format(
      ".TH GPUPOOL 1 \"\" \"gpupool {}\"\n.nh\n.ad l\n.SH NAME\ngpupool \\- {}.SH SYNOPSIS\n"
      ".B gpupool\nCOMMAND [FLAGS]\n.br\n.B kubectl gpupool\nCOMMAND [FLAGS]\n",
      program_version(), roff_line(program_summary));
  for (const ManualSection& section : manual_sections(commands)) page += roff_section(section);
  return page;
}

std::string manual_as_markdown(const std::vector<Command>& commands) {
  std::string page =
      "# Reference\n\nThe program writes this page (`make docs`) and `man gpupool` from the same text as its "
      "`--help`.\n"
      "JSON Schemas for the flow file and for each `-o json` are in [schemas/](../schemas).\n";
  for (const ManualSection& section : manual_sections(commands)) page += markdown_section(section);
  return page;
}

}  // namespace gpupool::cli
