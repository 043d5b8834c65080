"""Print a script that completes verbs, options, keys and presets.

Put the line for your shell in its start-up file:

bash: eval "$(dokimi completion bash)"
zsh:  eval "$(dokimi completion zsh)"
fish: dokimi completion fish | source
"""

from argparse import SUPPRESS, ArgumentParser, Namespace

_SCRIPTS = {
    # Bash breaks words at = and :, and replaces only what follows the last one.
    "bash": """\
_dokimi() {
  local line=${COMP_LINE:0:COMP_POINT}
  local word=${line##* }
  mapfile -t COMPREPLY < <("$1" completion bash --line="$line" 2>/dev/null)
  [[ ${COMPREPLY[0]} == *= ]] && compopt -o nospace 2>/dev/null
  COMPREPLY=("${COMPREPLY[@]#"${word%"${word##*[=:]}"}"}")
}
complete -o default -F _dokimi dokimi""",
    "zsh": """\
_dokimi() {
  local -a found=(${(f)"$(dokimi completion zsh --line="${words[1,CURRENT]}" 2>/dev/null)"})
  (( $#found )) || { compset -P '*[=:]'; _files; return }
  compadd -S '' -- ${(M)found:#*=}
  compadd -- ${found:#*=}
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
compdef _dokimi dokimi""",
    "fish": """\
function _dokimi
  set -g _dokimi_found (dokimi completion fish --line=(commandline -cp | string collect) 2>/dev/null)
  set -q _dokimi_found[1]
end
complete -c dokimi -n _dokimi -f -a '$_dokimi_found'""",
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=list(_SCRIPTS), help="the shell to complete in")
    parser.add_argument("--line", help=SUPPRESS)


def main(args: Namespace) -> int:
    if args.line is None:
        print(_SCRIPTS[args.shell])
        return 0
    from dokimi.cli.complete import candidates

    print("".join(f"{word}\n" for word in candidates(args.line)), end="")
    return 0
