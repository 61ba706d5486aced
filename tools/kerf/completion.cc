#include "tools/kerf/completion.h"

#include <span>
#include <string>
#include <string_view>

namespace kerf::tools {
namespace {

constexpr std::string_view kZshPreamble =
    "autoload -U +X compinit bashcompinit\n"
    "(( $+functions[compdef] )) || compinit\n"
    "bashcompinit\n";

constexpr std::string_view kBash = R"sh(_kerf() {
  local line=${COMP_LINE:0:$COMP_POINT} words
  local word=${line##* } command=${COMP_WORDS[1]}
  if [[ $COMP_CWORD == 1 ]]; then
    words="COMMANDS"
  elif [[ $command == completion ]]; then
    words="bash zsh fish"
  elif [[ $word == --backend=* ]]; then
    words=$(BACKENDS)
  elif [[ $word == --*=* ]]; then
    words=$(kerf "$command" --help 2>/dev/null | sed -nE "s/^ +${word%%=*}=([a-z_]+\|[a-z_|]+)( .*)?$/\1/p" | tr '|' ' ')
  elif [[ $word == -* ]]; then
    words=$(kerf "$command" --help 2>/dev/null | sed -nE 's/^ +(--[a-z_-]+=?).*/\1/p')
  fi
  # Bash replaces only what follows the equals sign.
  word=${word#--*=}
  local before=
  if [[ $word == *,* ]]; then before=${word%,*},; fi
  COMPREPLY=($(compgen -P "$before" -W "$words" -- "${word##*,}"))
  if [[ ${COMPREPLY[*]} == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
complete -o default -F _kerf kerf
)sh";

constexpr std::string_view kFish = R"sh(function __kerf_flags
  kerf (commandline -opc)[2] --help 2>/dev/null | string replace -rf '^ +(--[a-z_-]+=?).*' '$1'
end
complete -c kerf -f -n __fish_use_subcommand -a 'COMMANDS'
complete -c kerf -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' -a '(__kerf_flags)'
complete -c kerf -x -n 'not __fish_use_subcommand' -l backend -a '(BACKENDS)'
)sh";

// Lists the shipped back ends, from the one place that knows them.
constexpr std::string_view kBackends =
    R"sh(kerf accel --backends --format=textproto 2>/dev/null | sed -nE "s/^  name: .(.*).\$/\1/p" | sort -u)sh";

void Replace(std::string& text, std::string_view from, std::string_view to) {
  text.replace(text.find(from), from.size(), to);
}

}  // namespace

std::string CompletionScript(std::string_view shell,
                             std::span<const std::string> commands) {
  if (shell != "bash" && shell != "zsh" && shell != "fish") return "";
  std::string script(shell == "zsh" ? kZshPreamble : "");
  script += shell == "fish" ? kFish : kBash;
  std::string names;
  for (const std::string& name : commands)
    names += names.empty() ? name : " " + name;
  Replace(script, "COMMANDS", names);
  Replace(script, "BACKENDS", kBackends);
  return script;
}

}  // namespace kerf::tools
