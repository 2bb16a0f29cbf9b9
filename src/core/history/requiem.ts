import { billOf } from "../accounting/bill.ts";
import { describeBill } from "../accounting/describe.ts";
import type { RequestAccounting } from "../contracts/accounting.ts";
import type { Problem } from "../contracts/result.ts";
import { userText } from "../log/sent.ts";
import type { Route } from "../models/routes.ts";
import type { Storage } from "../ports/storage.ts";
import type { Settings } from "../settings/settings.ts";
import type { WorkerState } from "../state/worker.ts";
import { clip } from "../text/characters.ts";
import type { ExportedFile } from "./digest.ts";
import { type HistoryScope, replay, startOf, type WorkerId, workersIn } from "./replay.ts";

const SYSTEM = {
  text: "You are looking back on an agent's finished work. Nothing that you write will be run. Answer in plain prose.",
};
const QUESTION =
  "You were this agent. Above are the last packet that you were sent and the responses that you gave. What about the engine, its instructions and its results helped you? What got in your way, or cost you turns? Be specific.";
/** Few tokenizers give fewer characters for a token than this. */
const CHARS_PER_TOKEN = 3;

interface Testimony extends WorkerId {
  text?: string;
  problem?: Problem;
  /** The oldest responses, left out for want of room. */
  omitted: number;
  requests: RequestAccounting[];
}

/** The packet gets up to two thirds of the room, and the newest responses the rest. */
function evidence(
  { sent }: WorkerState,
  emissions: readonly string[],
  room: number,
): { text: string; omitted: number } {
  const packet = clip(`${sent.system.text}\n\n${userText(sent.packet)}`, Math.floor((room * 2) / 3));
  let left = room - packet.length - QUESTION.length - SYSTEM.text.length;
  const omitted =
    emissions.findLastIndex((emission) => {
      left -= emission.length + 32;
      return left < 0;
    }) + 1;
  const responses = emissions
    .slice(omitted)
    .map((emission, index) => `## Response ${omitted + index + 1}\n${emission}`);
  const gap = omitted > 0 ? [`(The first ${omitted} responses are left out.)`] : [];
  return {
    text: [`# The last packet\n${packet}`, "# The responses", ...gap, ...responses, `# The question\n${QUESTION}`].join(
      "\n\n",
    ),
    omitted,
  };
}

async function interview(
  storage: Storage,
  id: WorkerId,
  { provider, contextWindow }: Route,
  settings: Settings,
): Promise<Testimony | undefined> {
  const [state, emissions] = [await startOf(storage, id), [] as string[]];
  for await (const [fact] of replay(storage, id, state))
    if (fact.type === "response" && fact.emission) emissions.push(fact.emission.text);
  if (emissions.length === 0) return undefined;

  const limits = await provider.limits();
  const window = contextWindow ?? limits.contextWindow ?? Infinity;
  const testimony: Testimony = { ...id, omitted: 0, requests: [] };
  for (const [allowance, share] of [
    [settings.requiemTokens, 4],
    [settings.requiemRetryTokens, 2],
  ] as const) {
    const maxOutputTokens = Math.min(allowance, limits.outputLimit ?? Infinity, Math.floor(window / share));
    const { text, omitted } = evidence(state, emissions, (window - maxOutputTokens) * CHARS_PER_TOKEN);
    const { outcome, accounting } = await provider.generate({
      packet: { system: SYSTEM, log: [], tail: text },
      cacheKey: `${id.workspace}-requiem`,
      effort: settings.effort,
      maxOutputTokens,
      timeoutMs: settings.providerTimeoutMs,
      signal: new AbortController().signal,
      onDelta: () => {},
    });
    testimony.requests.push(accounting);
    Object.assign(
      testimony,
      { omitted },
      outcome.kind === "reply" ? { text: outcome.text } : { problem: outcome.problem },
    );
    // Only reasoning that used up the whole allowance earns a second try.
    if (outcome.kind !== "reply" || !outcome.cutOff || outcome.text.trim()) break;
  }
  return testimony;
}

/** Asks a model what helped and what hindered each worker. It runs no operation and adds nothing to the journal. */
export async function requiem(
  storage: Storage,
  scope: HistoryScope,
  route: Route,
  settings: Settings,
): Promise<ExportedFile[]> {
  const testimonies: Testimony[] = [];
  for (const id of await workersIn(storage, scope)) {
    const testimony = await interview(storage, id, route, settings);
    if (testimony) testimonies.push(testimony);
  }
  const usage = billOf(testimonies.flatMap(({ requests }) => requests));
  const sections = testimonies.map(
    ({ workspace, worker, text, problem }) =>
      `## ${workspace}, worker ${worker}\n\n${text || `No answer. ${problem?.detail ?? ""}`}\n`,
  );
  return [
    {
      name: "requiem.md",
      text: [`# Requiem\n\nWritten by ${route.id}: ${describeBill(usage)}.\n`, ...sections].join("\n"),
    },
    { name: "requiem.json", text: JSON.stringify({ model: route.id, usage, testimonies }, null, 2) },
  ];
}
