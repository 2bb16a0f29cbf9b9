import { type Invocation, withEngine } from "../invocation.ts";
import { print, printJson } from "../terminal.ts";

/** With no words, it only lists. */
export const allow = (invocation: Invocation): Promise<number> =>
  withEngine(invocation, async (engine) => {
    const { flags, words } = invocation;
    const { allowances } = await engine.workspace({ root: flags.root ?? "." });
    if (flags.revoke) await allowances.revoke(words.join(" "));
    else if (words.length > 0) await allowances.allow(words.join(" "));

    const { commands, hosts } = await allowances.list();
    const lines = [
      ...commands.map((prefix) => `runs without asking: ${prefix} …`),
      ...hosts.map((host) => `read without asking: ${host}`),
    ];
    if (flags.json) printJson({ commands, hosts });
    else print(lines.join("\n") || "Nothing is allowed without asking in this root.");
    return 0;
  });
