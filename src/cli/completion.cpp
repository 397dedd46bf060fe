#include "cli/completion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/parser.hpp"

namespace gpupool::cli {
namespace {

bool completes_paths(const Flag& flag) { return contains(flag.value, "FILE") || contains(flag.value, "DIR"); }
bool takes_a_program(const Command& command) { return contains(command.operands, "COMMAND"); }

// From operands written as "bash|zsh|fish".
std::vector<std::string> operand_choices(const Command& command) {
  const bool is_list = contains(command.operands, "|") && command.operands == lower_case(command.operands);
  return is_list ? split(command.operands, '|') : std::vector<std::string>{};
}

std::vector<std::string> spellings_of(const Flag& flag) {
  if (flag.letter == 0) return {"--" + flag.name};
  return {"--" + flag.name, {'-', flag.letter}};
}

std::string backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) escaped += contains(special, {&c, 1}) ? std::string{'\\', c} : std::string{c};
  return escaped;
}

std::string bash_cases(const Command& command) {
  std::string cases;
  std::string flags = "--help";
  for (const Flag& flag : command.flags) {
    flags += " --" + flag.name;
    if (flag.choices.empty() && !completes_paths(flag)) continue;
    const std::string pattern = command.name + ":" + join(spellings_of(flag), " | " + command.name + ":");
    cases +=
        fmt::format("    {}) {} ;;\n", pattern,
                    flag.choices.empty() ? "offer=(-f)" : "offer=(-W " + shell_word(join(flag.choices, " ")) + ")");
  }
  cases += fmt::format("    {}:flag) offer=(-W {}) ;;\n", command.name, shell_word(flags));
  const std::vector<std::string> operands = operand_choices(command);
  if (takes_a_program(command)) cases += fmt::format("    {}:operand) offer=(-c -f) ;;\n", command.name);
  if (!operands.empty())
    cases += fmt::format("    {}:operand) offer=(-W '{}') ;;\n", command.name, join(operands, " "));
  return cases;
}

std::string zsh_case(const Command& command) {
  std::vector<std::string> specs{"'--help[Show this help]'"};
  for (const Flag& flag : command.flags) {
    const std::string action = !flag.choices.empty()   ? "(" + join(flag.choices, " ") + ")"
                               : completes_paths(flag) ? "_files"
                                                       : " ";
    const std::string value = flag.value.empty() ? "" : ":" + backslashed(flag.value, ":") + ":" + action;
    for (const std::string& spelling : spellings_of(flag)) {
      const char* joiner = flag.value.empty() ? "" : spelling.starts_with("--") ? "=" : "+";
      specs.push_back(shell_word(fmt::format("{}{}{}[{}]{}", flag.repeatable ? "*" : "", spelling, joiner,
                                             backslashed(flag.help, "\\[]:"), value)));
    }
  }
  const std::vector<std::string> operands = operand_choices(command);
  if (!operands.empty()) specs.push_back("'1:what:(" + join(operands, " ") + ")'");
  if (takes_a_program(command)) specs.emplace_back("'*::program:_normal'");
  return fmt::format("    {})\n      _arguments -S \\\n        {} ;;\n", command.name, join(specs, " \\\n        "));
}

std::string fish_word(std::string_view text) { return "'" + backslashed(text, "\\'") + "'"; }

std::string fish_lines(const Command& command) {
  std::string lines = fmt::format("complete -c gpupool -n 'not __gpupool_command' -a {} -d {}\n", command.name,
                                  fish_word(command.summary));
  const std::string start = fmt::format("complete -c gpupool -n '__gpupool_command {}'", command.name);
  for (const Flag& flag : command.flags) {
    lines += start + " -l " + flag.name + (flag.letter != 0 ? std::string(" -s ") + flag.letter : "");
    if (!flag.value.empty()) lines += completes_paths(flag) ? " -r -F" : " -x";
    if (!flag.choices.empty()) lines += " -a " + fish_word(join(flag.choices, " "));
    lines += " -d " + fish_word(flag.help) + "\n";
  }
  const std::vector<std::string> operands = operand_choices(command);
  if (!operands.empty()) lines += start + " -a " + fish_word(join(operands, " ")) + "\n";
  return takes_a_program(command) ? lines + start + " -F\n" : lines;
}

std::string names_of_commands(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  return join(names, " ");
}

std::string flags_with_values(const std::vector<Command>& commands) {
  std::set<std::string> spellings;
  for (const Command& command : commands) {
    for (const Flag& flag : command.flags) {
      for (const std::string& spelling : spellings_of(flag)) {
        if (!flag.value.empty()) spellings.insert(spelling);
      }
    }
  }
  return join({spellings.begin(), spellings.end()}, " ");
}

// Cobra's directives.
constexpr std::string_view or_any_path = ":0\n";
constexpr std::string_view and_no_path = ":4\n";

std::string candidates_from(const std::vector<std::string>& lines, std::string_view typed) {
  std::string found;
  for (const std::string& line : lines) found += line.starts_with(typed) ? line + "\n" : "";
  return found + std::string(and_no_path);
}

std::string value_candidates(const Flag& flag, std::string_view typed) {
  return completes_paths(flag) ? std::string(or_any_path) : candidates_from(flag.choices, typed);
}

}  // namespace

std::string bash_completion(const std::vector<Command>& commands) {
  std::string cases;
  for (const Command& command : commands) cases += bash_cases(command);
  return fmt::format(R"script(# Completion of gpupool for bash.
_gpupool() {{
  local with_value=' {} '
  local typed=${{COMP_WORDS[COMP_CWORD]}} command='' awaited='' dashes='' word offer=()
  # bash breaks "--output=json" into three words.
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    if [[ $word == = ]]; then
      continue
    elif [[ -n $awaited ]]; then
      awaited=''
    elif [[ $word == -- ]]; then
      dashes=operand
    elif [[ $with_value == *" $word "* ]]; then
      awaited=$word
    elif [[ -z $command && $word != -* && $word != help ]]; then
      command=$word
    fi
  done
  [[ $typed == = ]] && typed=''
  [[ -z $awaited && $typed == -* ]] && awaited=flag
  case $command:${{dashes:-${{awaited:-operand}}}} in
    :operand) offer=(-W '{}') ;;
    :flag) offer=(-W '--help --version') ;;
{}  esac
  COMPREPLY=()
  ((${{#offer[@]}} > 0)) || return 0
  [[ ${{offer[0]}} == -W ]] || compopt -o filenames 2>/dev/null
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen "${{offer[@]}}" -- "$typed")
}}
complete -F _gpupool gpupool kubectl-gpupool
)script",
                     flags_with_values(commands), names_of_commands(commands), cases);
}

std::string zsh_completion(const std::vector<Command>& commands) {
  std::string described;
  std::string cases;
  for (const Command& command : commands) {
    described += "    " + shell_word(command.name + ":" + command.summary) + "\n";
    cases += zsh_case(command);
  }
  return fmt::format(R"script(#compdef gpupool kubectl-gpupool
_gpupool() {{
  local -a known=(
{}  )
  local -a with_value=({})
  local -i at=2
  while ((at < CURRENT)) && [[ $words[at] == (-*|help) ]]; do
    ((at += $with_value[(Ie)$words[at]] ? 2 : 1))
  done
  if ((at >= CURRENT)); then
    ((at == CURRENT)) && _describe command known
    return
  fi
  shift $((at - 1)) words
  ((CURRENT -= at - 1))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _gpupool ]]; then _gpupool "$@"; else compdef _gpupool gpupool kubectl-gpupool; fi
)script",
                     described, flags_with_values(commands), cases);
}

std::string fish_completion(const std::vector<Command>& commands) {
  std::string script = fmt::format(R"script(# Completion of gpupool for fish.
function __gpupool_command --description 'Whether the line names this command, or any'
    set -l previous ''
    for word in (commandline -opc)[2..-1]
        if contains -- $word {}; and not contains -- $previous {}
            test (count $argv) -eq 0; or test $word = $argv[1]
            return
        end
        set previous $word
    end
    return 1
end
complete -c gpupool -f -s h -l help -d 'Show this help'
complete -c gpupool -f
)script",
                                   names_of_commands(commands), flags_with_values(commands));
  for (const Command& command : commands) script += fish_lines(command);
  return script;
}

std::string completions_for_kubectl(const std::vector<Command>& commands, std::vector<std::string> words) {
  const std::string typed = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  if (std::ranges::count(words, "--") > 0) return std::string(or_any_path);
  const std::string previous = words.empty() ? "" : words.back();
  const auto command = std::ranges::find(commands, take_command_name(commands, words).value_or(""), &Command::name);
  std::vector<std::string> lines;
  if (command == commands.end()) {
    for (const Command& each : commands) lines.push_back(each.name + "\t" + each.summary);
    return candidates_from(lines, typed);
  }
  if (const Flag* flag = flag_spelled(command->flags, previous); flag != nullptr && !flag->value.empty()) {
    return value_candidates(*flag, typed);
  }
  if (const std::size_t equals = typed.find('='); equals != std::string::npos) {
    const Flag* flag = flag_spelled(command->flags, typed.substr(0, equals));
    return flag != nullptr ? value_candidates(*flag, typed.substr(equals + 1)) : std::string(and_no_path);
  }
  if (!typed.starts_with('-')) return candidates_from(operand_choices(*command), typed);
  for (const Flag& flag : command->flags) lines.push_back("--" + flag.name + "\t" + flag.help);
  return candidates_from(lines, typed);
}

}  // namespace gpupool::cli
