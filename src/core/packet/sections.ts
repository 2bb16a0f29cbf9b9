import { admit, type Demand } from "../authority/policy.ts";
import { gitStatusText } from "../checkout/status.ts";
import type { Notice } from "../contracts/notice.ts";
import { type Context, type OwnBranch, openTurn } from "../effects/context.ts";
import { accessTo, FILE_READ, mayUse, type Toolset } from "../functionality/toolset.ts";
import { rowAddress } from "../journal/rows.ts";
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

/** A toolset is made anew whenever the authority changes, so it can stand for both. */
const systemTexts = new WeakMap<Toolset, string>();

/** It holds nothing from the project, and nothing that changes from turn to turn. */
export function systemText(context: Context): string {
  const { settings, tools } = context;
  const known = systemTexts.get(tools);
  if (known) return known;
  const abilities = abilitiesOf(context);
  const text =
    languageCard(abilities) +
    section("Policy", settings.policy) +
    section("Resources", resourceDirectory(abilities)) +
    section("Operator Notes", settings.operatorNotes);
  systemTexts.set(tools, text);
  return text;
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

/** The sections between the log and the budget. */
export function statusSections(context: Context): string {
  const { self, loop, streams, team, settings } = context;
  const checkout = admit(context.authority, FILE_READ).ok ? context.checkout : undefined;
  const failures = [...self.log.fresh].filter(({ row, place }) => row.status >= 400 && place === "packet");
  return (
    section("Worker", `You are worker://${self.name}. This is turn ${loop.number}/${openTurn(context).number}.`) +
    section("Child Streams", bounded(streams.live.map(streamLine))) +
    section("Child Workers", bounded(team.children.map((name) => `worker://${name} is working`))) +
    section(
      "Parent Worker",
      team.parent && `worker://${team.parent} gave you this task, and gets the answer in your final KILL.`,
    ) +
    section(
      "Errors",
      bounded(
        failures.map(
          ({ row }) =>
            `${row.status} ${rowAddress(row)}${row.facts?.exitCode ? ` (a command exited with ${row.facts.exitCode})` : ""}`,
        ),
      ),
    ) +
    section("Notices", bounded(self.notices.map((notice) => noticeLine(notice, settings.errorDetailChars)))) +
    section("Git Status", checkout && gitStatusText(checkout) + branchInstruction(team.branch))
  );
}

/** The sections after the budget. */
export function closingSections({ loop, settings }: Context): string {
  const prompts = loop.prompts.slice(0, loop.promptsSeen).map((_, index) => `prompt:///${loop.number}/${index + 1}`);
  const { output } = loop.terms;
  const format =
    output &&
    `The body of your final KILL must be one JSON value and nothing else${output.schema ? `, fitting this JSON Schema:\n${output.schema}` : "."}`;
  return section("Prompts", [bounded(prompts), format].filter(Boolean).join("\n")) + section("Recap", settings.recap);
}
