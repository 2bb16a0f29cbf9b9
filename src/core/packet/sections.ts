import { admit, type Demand } from "../authority/policy.ts";
import { gitStatusText } from "../checkout/status.ts";
import type { Notice } from "../contracts/notice.ts";
import type { Candidate } from "../decisions/offer.ts";
import { type Context, type OwnBranch, openTurn } from "../effects/context.ts";
import { accessTo, FILE_READ, mayUse, type Toolset } from "../functionality/toolset.ts";
import type { LoopTerms } from "../journal/facts.ts";
import { rowAddress } from "../journal/rows.ts";
import { type Loop, schemaNameOf } from "../state/loop.ts";
import { streamAddress } from "../streams/address.ts";
import type { LiveStream } from "../streams/streams.ts";
import { clip, oneLine, weightOf } from "../text/characters.ts";
import { type Abilities, languageCard, resourceDirectory, TRANSFERS } from "./card.ts";

const LISTED = 20;

/** An empty section is left out. */
export const section = (title: string, text: string | undefined): string => (text ? `\n\n## ${title}\n${text}` : "");

const bounded = (lines: readonly string[]): string =>
  (lines.length > LISTED ? [...lines.slice(0, LISTED), `and ${lines.length - LISTED} more`] : lines).join("\n");

function abilitiesOf({ settings, authority, checkout, tools, search }: Context): Abilities {
  const may = (operation: Demand["operation"], access: Demand["access"], scheme?: string): boolean =>
    admit(authority, { operation, access, scheme }).ok;
  const [shell, entries] = [tools.executors.get("sh"), may("EDIT", "mutate", "worker")];
  const onText = (operation: Demand["operation"], access: Demand["access"]): boolean =>
    may(operation, access, "worker") || (checkout !== undefined && may(operation, access, "file"));
  return {
    previewLines: settings.previewLines,
    files: checkout !== undefined && may("READ", "observe", "file"),
    entries,
    finds: onText("FIND", "observe"),
    reads: onText("READ", "observe"),
    edits: onText("EDIT", "mutate"),
    transfers: TRANSFERS.filter((operation) => onText(operation, "mutate")),
    shell: shell !== undefined && mayUse(authority, shell),
    index: !search.lacksIndex,
    delegates: may("WORK", "control", "worker"),
    forks: may("FORK", "control", "worker"),
    branches: settings.branchDelegation && checkout?.root.repository !== undefined && may("WORK", "mutate", "file"),
    asks: may("BARE", "execute"),
    remotes: tools.connectors.flatMap((connector) => {
      const allowed = (operation: Demand["operation"]): boolean => {
        const access = operation === "READ" || operation === "FIND" ? "observe" : "mutate";
        return admit(authority, { operation, access, ...accessTo(connector) }).ok;
      };
      return connector.example && allowed("READ") ? [connector.example(allowed)] : [];
    }),
  };
}

export const outputLength = ({ outputs }: LiveStream): number =>
  [...outputs.values()].reduce((sum, { length }) => sum + length, 0);

function streamLine(stream: LiveStream): string {
  const sizes = [...stream.outputs].map(([channel, { length }]) => `${channel} ${weightOf(length)}`).join(", ");
  const growth = weightOf(outputLength(stream) - stream.reportedLength);
  return `${streamAddress(stream)}${stream.url ? ` (${oneLine(stream.url)})` : ""} is running; tokens so far: ${sizes} (+${growth} since your last turn)`;
}

function noticeLine({ level, kind, message, position }: Notice, limit: number): string {
  const place = position ? ` (line ${position.line} of your response)` : "";
  return `${level} ${kind}: ${oneLine(clip(message.replace(/\s+/g, " "), limit))}${place}`;
}

const branchInstruction = (branch: OwnBranch | undefined): string =>
  branch
    ? `\nThe branch ${oneLine(branch.name)} is yours. Stay on it, and before your final KILL commit your work with git, so that nothing is left changed or untracked.`
    : "";

function failuresOf({ self }: Context): string {
  const failures = [...self.log.fresh].filter(({ row, place }) => row.status >= 400 && place === "packet");
  return bounded(
    failures.map(
      ({ row }) =>
        `${row.status} ${rowAddress(row)}${row.facts?.exitCode ? ` (a command exited with ${row.facts.exitCode})` : ""}`,
    ),
  );
}

function promptsOf({ loop }: Context): string {
  const prompts = loop.prompts.slice(0, loop.promptsSeen).map((_, index) => `prompt:///${loop.number}/${index + 1}`);
  const { output } = loop.terms;
  const { schema } = output?.named?.find(({ name }) => name === schemaNameOf(loop)) ?? output ?? {};
  const format =
    output &&
    `The body of your final KILL must be one JSON value and nothing else${schema ? `, fitting this JSON Schema:\n${schema}` : "."}`;
  return [bounded(prompts), format].filter(Boolean).join("\n");
}

type Sections = Record<string, (context: Context) => string>;

/** They hold nothing from the project, and nothing that changes from turn to turn. */
const SYSTEM: Sections = {
  card: (context) => languageCard(abilitiesOf(context)),
  policy: ({ settings }) => section("Policy", settings.policy),
  resources: (context) => section("Resources", resourceDirectory(abilitiesOf(context))),
  "operator-notes": ({ settings }) => section("Operator Notes", settings.operatorNotes),
  instructions: ({ loop }) => section("Instructions", loop.terms.instructions),
};

/** Those after the log. The budget counts the others, so it is written last, into its place. */
const TAIL: Sections = {
  worker: (context) =>
    section(
      "Worker",
      `You are worker://${context.self.name}. This is turn ${context.loop.number}/${openTurn(context).number}.`,
    ),
  "child-streams": ({ streams }) => section("Child Streams", bounded(streams.live.map(streamLine))),
  "child-workers": ({ team }) =>
    section("Child Workers", bounded(team.children.map((name) => `worker://${name} is working`))),
  "parent-worker": ({ team: { parent } }) =>
    section(
      "Parent Worker",
      parent && `worker://${parent} gave you this task, and gets the answer in your final KILL.`,
    ),
  errors: (context) => section("Errors", failuresOf(context)),
  notices: ({ self, settings }) =>
    section("Notices", bounded(self.notices.map((notice) => noticeLine(notice, settings.errorDetailChars)))),
  "git-status": ({ authority, checkout, team }) =>
    checkout && admit(authority, FILE_READ).ok
      ? section("Git Status", gitStatusText(checkout) + branchInstruction(team.branch))
      : "",
  budget: () => "",
  prompts: (context) => section("Prompts", promptsOf(context)),
  recap: ({ settings }) => section("Recap", settings.recap),
};

const USUAL_ORDER = [...Object.keys(SYSTEM), "log", ...Object.keys(TAIL)];
const REQUIRED = ["card", "policy", "instructions", "log", "budget"];

/** Policy may drop those that are not required, and reorder the rest. Each stays in its own part of the packet. */
export const sectionsOnOffer = ({ output }: LoopTerms): Candidate[] =>
  USUAL_ORDER.map((id) => ({
    id,
    required: REQUIRED.includes(id) || (id === "prompts" && output !== undefined),
    message: id in SYSTEM ? "system" : "user",
  }));

const written = (sections: Sections, order: readonly string[], context: Context): string =>
  order.map((id) => sections[id]?.(context) ?? "").join("");

/** A toolset is made anew whenever the authority changes, so it can stand for both. */
const systemTexts = new WeakMap<Toolset, { loop: Loop; text: string }>();

export function systemText(context: Context): string {
  const { tools, loop } = context;
  const known = systemTexts.get(tools);
  if (known?.loop === loop) return known.text;
  const parts = (loop.chosen.sections ?? USUAL_ORDER).map((id) => written(SYSTEM, [id], context).replace(/^\n\n/, ""));
  const text = parts.filter(Boolean).join("\n\n");
  systemTexts.set(tools, { loop, text });
  return text;
}

/** What goes between the log and the budget, and what follows the budget. */
export function tailSections(context: Context): [before: string, after: string] {
  const order = context.loop.chosen.sections ?? USUAL_ORDER;
  const at = order.indexOf("budget");
  return [written(TAIL, order.slice(0, at), context), written(TAIL, order.slice(at), context)];
}
