#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"

namespace weft::cli {
namespace {

// A description is anyone's text, so only plain names are offered, and none is expanded.
constexpr std::string_view completion_functions = R"bash(
_weft_words() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$word"); }

_weft_nodes() {
  local name
  while read -r name; do
    [[ $name == "$word"* ]] && COMPREPLY+=("$name")
  done < <(timeout 2 "${COMP_WORDS[0]}" nodes --json "${socket[@]}" 2>/dev/null |
    grep -oE '([[,]\{"name|[0-9a-f]","short_name)":"[A-Za-z0-9._-]+[" ]' |
    sed -E 's/.*:"(.*).$/\1/' | sort -u)
}

_weft() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]}
  local command='' socket=() at
  COMPREPLY=()
  for ((at = 1; at < COMP_CWORD; at++)); do
    case ${COMP_WORDS[at]} in
      --socket) socket=(--socket "${COMP_WORDS[++at]}") ;;
      -* | help) ;;
      *) command=${command:-${COMP_WORDS[at]}} ;;
    esac
  done
  case ${_weft_values[x$before]:-} in
    '') ;;
    FILE | PATH | FABRIC) compopt -o default 2>/dev/null; return ;;
    NODE | TARGET) _weft_nodes; return ;;
    FORMAT) _weft_words 'slurm slurm-block kubernetes ibnetdiscover dot json'; return ;;
    MEASURE) _weft_words 'traffic errors wait'; return ;;
    LEVEL) _weft_words 'debug verbose info warning error'; return ;;
    *)
      [[ $before != --topic ]] ||
        _weft_words 'daemon config sweep links traps routing qos sa multicast election health messages mads'
      return ;;
  esac
  if [[ -z $command ]]; then
    _weft_words "${!_weft_options[*]} --help --version"
  elif [[ $word == -* || -z ${_weft_operands[$command]:-} ]]; then
    _weft_words "${_weft_options[$command]:-} --json --help"
  elif [[ ${_weft_operands[$command]} == *FABRIC* ]]; then
    compopt -o default 2>/dev/null
  else
    _weft_nodes
  fi
}

complete -F _weft weft
)bash";

Exit run_completion(const Invocation& invocation) {
  std::string options;
  std::string operands;
  std::map<std::string_view, std::string_view> values;
  for (const Command& command : all_commands()) {
    std::string names;
    for (const CommandOption& option : command.options) {
      names += fmt::format(" --{}", option.name);
      if (!option.value.empty()) values[option.name] = option.value;
    }
    options += fmt::format("  [{}]='{}'\n", command.name, names);
    operands += fmt::format("  [{}]='{}'\n", command.name, fmt::join(command.operands, " "));
  }
  std::string kinds;
  for (const auto& [name, value] : values) kinds += fmt::format("  [x--{}]={}\n", name, value);
  Json answer = control::new_answer();
  answer["script"] = fmt::format(
      "# Completion of weft in bash, as `weft completion` prints it.\n\n"
      "declare -gA _weft_options=(\n{})\ndeclare -gA _weft_operands=(\n{})\n"
      "declare -gA _weft_values=(\n{})\n{}",
      options, operands, kinds, completion_functions);
  print_answer(invocation, answer, [](const Json& whole, std::ostream& out) {
    out << whole.at("script").get<std::string>();
  });
  return Exit::success;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Print the completion script for bash.",
          .details = "It completes commands, options, topics and the names of nodes.\n",
          .examples = {"source <(weft completion)"},
          .run = run_completion};
}

}  // namespace weft::cli
