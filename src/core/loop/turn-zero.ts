import { below } from "../address/globs.ts";
import { FOLDER_INSTRUCTIONS, PROJECT_INSTRUCTIONS } from "../checkout/instructions.ts";
import type { Context } from "../effects/context.ts";

const block = (heading: string, body = ""): string => `\`\`\`${heading}\n${body && `${body}\n`}\`\`\``;

/** The program that opens a conversation. It orients the model, and shows it the language at work. */
export function turnZero({ settings, checkout, shared, generated }: Context): string {
  const surveys = settings.filesItems !== 0;
  const page = settings.filesItems > 0 ? ` <1,${settings.filesItems}>` : "";
  const hasFolderInstructions = below(generated.paths, FOLDER_INSTRUCTIONS).length > 0;
  return [
    block("NOTE", "Look around first, then take up the prompt."),
    block("COPY (prompt:///1/1) (worker://~/prompts.md) <-1>"),
    surveys && checkout?.members.length && block(`FIND (*)${page} <!-- project files -->`),
    surveys && shared.paths.length && block("FIND (worker:///*) <!-- shared entries -->"),
    hasFolderInstructions &&
      block(`FIND (worker://~/${FOLDER_INSTRUCTIONS}**) <!-- READ one before working in its folder -->`),
    generated.get(PROJECT_INSTRUCTIONS) &&
      block(`READ (worker://~/${PROJECT_INSTRUCTIONS}) <1,-1> <!-- the project's AGENTS.md -->`),
  ]
    .filter(Boolean)
    .join("\n");
}
