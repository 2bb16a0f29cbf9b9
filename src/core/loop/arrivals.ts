import { addRow, type Context } from "../effects/context.ts";
import type { StreamEnd, TurnKind } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import { excerpt, fitPage, previewed, textsOf } from "../log/body.ts";
import { screen } from "../operations/demands.ts";
import { reading } from "../operations/preview.ts";
import { read } from "../operations/read.ts";
import { failing } from "../operations/step.ts";
import { textResource } from "../resources/stored.ts";
import type { StreamState } from "../state/loop.ts";
import { streamAddress } from "../streams/address.ts";
import { clip } from "../text/characters.ts";
import { each, merge } from "../text/intervals.ts";

/** Failures are mostly at the end of output, so the start gets only this share of a page. */
const HEAD_SHARE = 0.2;

function outputPage(address: string, text: string, context: Context): Partial<Draft> {
  const resource = textResource(address, text, context);
  const { lines } = resource;
  const { previewLines, previewChars } = context.settings;
  const page = (share: number) => ({
    previewLines: Math.ceil(previewLines * share),
    previewChars: Math.ceil(previewChars * share),
  });
  const fromStart = (share: number): number => fitPage(textsOf(lines, each([[1, lines.count]])), page(share)).lines;
  const whole = fromStart(1) === lines.count;

  const lastLines = Array.from({ length: Math.min(lines.count, previewLines) }, (_, index) => lines.count - index);
  const head = whole ? lines.count : fromStart(HEAD_SHARE);
  const tail = whole
    ? 0
    : Math.min(previewLines - head, fitPage(textsOf(lines, lastLines), page(1 - HEAD_SHARE)).lines);
  const limitOf = (line: number): number =>
    page(lines.count === 1 || whole ? 1 : line <= head ? HEAD_SHARE : 1 - HEAD_SHARE).previewChars;
  const body = excerpt(
    lines,
    merge([
      [1, head],
      [lines.count - tail + 1, lines.count],
    ]),
    false,
    (line) => clip(lines.at(line), limitOf(line)),
  );
  return reading(
    resource,
    { body },
    { omitted: /\n\[(\d+) characters of output were not kept\]\n/.exec(text)?.[1]?.concat(" characters") },
  );
}

/** One row for each channel with something in it, or one bare row for a silent run. */
function streamRows(
  stream: StreamState,
  { status, problem, exitCode, channels }: StreamEnd,
  context: Context,
): Draft[] {
  const address = streamAddress(stream);
  const spoken = Object.entries(channels).flatMap(([channel, text], index) =>
    text ? [{ text, name: index === 0 ? address : `${address}#${channel}` }] : [],
  );
  return (spoken.length > 0 ? spoken : [{ text: "", name: address }]).map(({ text, name }) => {
    const page = text ? outputPage(name, text, context) : {};
    const facts = {
      ...page.facts,
      exitCode,
      source: `log:///${stream.path}/${stream.url ? "READ" : stream.effect ? stream.executor : "SEND"}`,
      terminal: true,
    };
    return { op: "READ", operands: [name], origin: "_plurnk", body: page.body, facts, status, problem };
  });
}

const senderOf = (source: string | undefined): Partial<Draft> =>
  source ? { origin: "worker", facts: { source: `worker://${source}` } } : { origin: "user" };

function promptRows({ loop, settings }: Context, budget: number | undefined): Draft[] {
  const prompts = loop.prompts.slice(loop.promptsSeen);
  // A weight is two characters.
  const previewChars =
    budget === undefined ? Infinity : Math.ceil((2 * budget * settings.promptShare) / prompts.length);
  return prompts.map(({ text, source }, index) => ({
    op: "SEND",
    status: 200,
    ...senderOf(source),
    operands: [`prompt:///${loop.number}/${loop.promptsSeen + index + 1}`],
    ...previewed(text, { previewLines: budget === undefined ? Infinity : Math.ceil(previewChars / 8), previewChars }),
  }));
}

/** Opens a turn with a row for everything that has arrived since the last. */
export function openWithArrivals(context: Context, kind: TurnKind, budget?: number): void {
  const outputs = [...context.self.openStreams].flatMap((stream) =>
    stream.end ? streamRows(stream, stream.end, context) : [],
  );
  const drafts = [...outputs, ...context.self.inbox.map(({ draft }) => draft), ...promptRows(context, budget)];
  context.record({ type: "turn.opened", kind });
  for (const draft of drafts) addRow(context, draft);
}

/** READs the paths that came with some prompts. */
export async function openPaths(paths: readonly string[], context: Context): Promise<void> {
  for (const raw of paths) {
    const slots = { scope: null, metadata: null, matcher: null, aside: null, body: null, doubt: null };
    const statement = {
      op: "READ",
      target: { kind: "local", raw },
      position: { line: 0, column: 0 },
      ...slots,
    } as const;
    const step = { index: -1, statement, options: {}, tags: [] };
    const screened = screen(step, context);
    const { rows = [] } = screened.ok ? await read(step, context) : failing(step, screened);
    for (const draft of rows) addRow(context, { ...draft, origin: "_plurnk" });
  }
}
