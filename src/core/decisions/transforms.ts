import { ok, type Result } from "../contracts/result.ts";
import { clip } from "../text/characters.ts";
import type { Hook } from "./hooks.ts";
import type { Question } from "./offer.ts";
import type { Admitted } from "./validate.ts";

/** Asks a hook. The question is built only if some producer will answer it. */
export type Decide = <H extends Hook>(
  hook: H,
  question: () => Question | Promise<Question>,
) => Promise<Result<Admitted<H> | undefined>>;

const KEPT_CHARACTERS = 4_000;

const SECRETS = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/g,
  /\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|AKIA|ASIA|AIza|eyJ)[\w.-]{11,}[\w-]/g,
  /(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{12,}/g,
  /(?<=:\/\/[^\s/:@]{0,64}:)[^\s/@]{1,256}(?=@)/g,
  /(?<=(?:password|passwd|passphrase|secret|token|(?:api|access|secret|private)[_-]?key)["']?[ \t]{0,4}[:=][ \t]{0,4})(?:"[^"\n]{1,256}"|'[^'\n]{1,256}'|[^\s"',;]{4,})/gi,
];

/** Policy picks one of these by name. It never supplies text of its own. */
const TRANSFORMS: Record<string, (text: string) => string> = {
  unchanged: (text) => text,
  "mask-secrets": (text) => SECRETS.reduce((masked, secret) => masked.replace(secret, "[masked]"), text),
  truncate: (text) => clip(text, KEPT_CHARACTERS),
};

/** `local` is between two workers of one node. */
export interface Passing {
  direction: "local" | "outgoing" | "incoming";
  from: string;
  to: string;
}

/** A message as policy lets it pass. */
export async function transformed(text: string, passing: Passing, decide: Decide): Promise<Result<string>> {
  const chosen = await decide("select-transform", () => ({
    candidates: Object.keys(TRANSFORMS).map((id) => ({ id })),
    context: { ...passing, characters: text.length },
  }));
  return chosen.ok ? ok(TRANSFORMS[chosen.value?.outcome["candidate/id"] ?? ""]?.(text) ?? text) : chosen;
}
