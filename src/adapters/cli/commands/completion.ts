import { misuse } from "../flags.ts";
import type { Invocation } from "../invocation.ts";
import { print } from "../terminal.ts";

// Each asks the program what to offer, so a saved script never falls behind the commands.
const SCRIPTS = new Map(
  Object.entries({
    bash: `_fenceline() {
  local IFS=$'\\n'
  COMPREPLY=($(fenceline --complete "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1))
}
complete -o default -F _fenceline fenceline`,

    zsh: `#compdef fenceline
_fenceline() {
  local -a offers
  offers=(\${(f)"$(fenceline --complete "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  offers=(\${\${offers%$'\\t'}/$'\\t'/:})
  if (( $#offers )); then _describe fenceline offers; else _files; fi
}
if [[ $funcstack[1] == _fenceline ]]; then _fenceline; else compdef _fenceline fenceline; fi`,

    fish: `function __fenceline_offers
  set -l before (commandline -opc)
  set -l typed (commandline -ct)
  set -e before[1]
  set -l offers (fenceline --complete $before "$typed" 2>/dev/null)
  if set -q offers[1]
    printf '%s\\n' $offers
  else
    __fish_complete_path "$typed"
  end
end
complete -c fenceline -f -a '(__fenceline_offers)'`,
  }),
);

export async function printScript({ words: [shell = ""] }: Invocation): Promise<number> {
  const script = SCRIPTS.get(shell);
  if (!script) throw misuse(`There is no completion for ${shell}.`, `Name one of ${[...SCRIPTS.keys()].join(", ")}.`);
  print(script);
  return 0;
}
