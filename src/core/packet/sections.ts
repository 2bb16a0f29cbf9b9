import { gitStatusText } from "../checkout/status.ts";
import type { Notice } from "../contracts/notice.ts";
import { type Context, openTurn } from "../effects/context.ts";
import { rowAddress } from "../journal/rows.ts";
import type { LiveStream } from "../streams/streams.ts";
import { clip, oneLine, weightOf } from "../text/characters.ts";
import { languageCard, resourceDirectory } from "./card.ts";

const LISTED = 20;

/** An empty section is left out. */
export const section = (title: string, text: string | undefined): string => (text ? `\n\n## ${title}\n${text}` : "");

const bounded = (lines: readonly string[]): string =>
  (lines.length > LISTED ? [...lines.slice(0, LISTED), `and ${lines.length - LISTED} more`] : lines).join("\n");

/** It holds nothing from the project, and nothing that changes from turn to turn. */
export function systemText({ settings, checkout }: Context): string {
  const abilities = { files: checkout !== undefined, shell: checkout?.root.shell !== undefined };
  return (
    languageCard(abilities) +
    section("Policy", settings.policy) +
    section("Resources", resourceDirectory(abilities)) +
    section("Operator Notes", settings.operatorNotes)
  );
}

export const outputLength = ({ outputs }: LiveStream): number =>
  [...outputs.values()].reduce((sum, { length }) => sum + length, 0);

function streamLine(stream: LiveStream): string {
  const sizes = [...stream.outputs].map(([channel, { length }]) => `${channel} ${weightOf(length)}`).join(", ");
  const growth = weightOf(outputLength(stream) - stream.reportedLength);
  return `${stream.executor}:///${stream.path} is running; tokens so far: ${sizes} (+${growth} since your last turn)`;
}

function noticeLine({ level, kind, message, position }: Notice, limit: number): string {
  const place = position ? ` (line ${position.line} of your response)` : "";
  return `${level} ${kind}: ${oneLine(clip(message.replace(/\s+/g, " "), limit))}${place}`;
}

/** The sections between the log and the budget. */
export function statusSections(context: Context): string {
  const { self, loop, streams, checkout, settings } = context;
  const failures = [...self.log.fresh].filter(({ row, place }) => row.status >= 400 && place === "packet");
  return (
    section("Worker", `You are worker://${self.name}. This is turn ${loop.number}/${openTurn(context).number}.`) +
    section("Child Streams", bounded(streams.live.map(streamLine))) +
    section("Errors", bounded(failures.map(({ row }) => `${row.status} ${rowAddress(row)}`))) +
    section("Notices", bounded(self.notices.map((notice) => noticeLine(notice, settings.errorDetailChars)))) +
    section("Git Status", checkout && gitStatusText(checkout))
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
