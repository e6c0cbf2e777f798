import { expect, test } from "vitest";
import { reader } from "../rig/reader.ts";

test("fish completes commands, and files where Remit offers nothing", async () => {
  const seen = await reader().follow(`touch notes.md
    fish -c 'remit completion fish | source; complete -C "remit task ad"; complete -C "remit approve no"'`);
  expect(seen).toMatch(/^add\nadmit\nnotes.md/m);
});

test("so does zsh, at a terminal", async () => {
  const seen = await reader().follow(`touch notes.md
    zsh -f -c 'zmodload zsh/zpty; zpty shell zsh -f
      zpty -w shell "autoload compinit; compinit -u; source <(remit completion zsh); echo READY\\$?"
      zpty -r shell said "*READY0*"
      zpty -w shell "remit appr\tno\t"
      zpty -r shell said "*notes.md*"; print -r -- $said'`);
  expect(seen).toMatch(/approve.*notes\.md/s);
});
