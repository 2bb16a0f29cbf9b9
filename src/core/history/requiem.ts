import { billOf } from "../accounting/bill.ts";
import { describeBill } from "../accounting/describe.ts";
import type { Accounting, RequestAccounting } from "../contracts/accounting.ts";
import { FencelineError, type Problem, unwrap } from "../contracts/result.ts";
import type { Governor } from "../decisions/governor.ts";
import { userText } from "../log/sent.ts";
import { capacityOf } from "../models/capacity.ts";
import { exchange } from "../models/exchange.ts";
import type { Route } from "../models/routes.ts";
import type { Packet } from "../ports/provider.ts";
import type { Settings } from "../settings/settings.ts";
import { boundary, plural } from "../text/characters.ts";
import type { ExportedFile } from "./digest.ts";
import { type HistoryScope, type HistorySource, type PastWorker, replay, type WorkerId } from "./replay.ts";

const SYSTEM = {
  text: "You are looking back on an agent's finished work. Nothing that you write will be run. Answer in plain prose.",
};
const QUESTION =
  "You were this agent. Above are the last packet that you were sent and the responses that you gave. What about the engine, its instructions and its results helped you? What got in your way, or cost you turns? Be specific.";
/** The two texts above, and the headings. */
const FRAME_LENGTH = 600;
const MOST_REQUESTS = 4;

interface Testimony extends WorkerId {
  text?: string;
  problem?: Problem;
  /** The oldest responses, left out for want of room. */
  omitted: number;
  requests: RequestAccounting[];
}

/** What `requiem.json` holds. */
export interface Requiem {
  model: string;
  usage: Accounting;
  testimonies: Testimony[];
}

/** The packet gets up to two thirds of `room` characters, and the responses the rest. Each loses its oldest part. */
function evidence(packet: Packet, emissions: readonly string[], room: number): { text: string; omitted: number } {
  const user = userText(packet);
  const cut = boundary(user, Math.max(0, Math.ceil(packet.system.text.length + user.length - (room * 2) / 3)));
  const shown = `${packet.system.text}\n\n${cut > 0 ? "(The start of the Log is left out.)\n" : ""}${user.slice(cut)}`;

  const responses = emissions.map((emission, index) => `## Response ${index + 1}\n${emission}`);
  let [omitted, left] = [responses.length, room - shown.length - FRAME_LENGTH];
  for (const response of responses.toReversed()) {
    left -= response.length + 2;
    if (left < 0) break;
    omitted--;
  }
  const heading = `# The responses${omitted > 0 ? `\nLeft out: the first ${plural(omitted, "response")}.` : ""}`;
  const sections = [`# The last packet\n${shown}`, heading, ...responses.slice(omitted), `# The question\n${QUESTION}`];
  return { text: sections.join("\n\n"), omitted };
}

/** Throws unless the operator's policy lets the model be asked. */
type Admit = () => Promise<void>;

async function interview(
  past: PastWorker,
  route: Route,
  settings: Settings,
  admit: Admit,
): Promise<Testimony | undefined> {
  const { id, state, facts } = past;
  const emissions: string[] = [];
  for await (const fact of facts)
    if (fact.type === "response" && fact.emission && !fact.aside) emissions.push(fact.emission.text);
  if (emissions.length === 0) return undefined;

  const { window, outputLimit, tokensPerWeight } = await capacityOf(route, state.route(route.id), settings);
  const allowance = (tokens: number, share: number): number =>
    Math.min(tokens, outputLimit, Math.floor(window * share));
  const larger = allowance(settings.requiemRetryTokens, 1 / 2);
  let [maxOutputTokens, longest] = [allowance(settings.requiemTokens, 1 / 4), Infinity];
  for (const requests: RequestAccounting[] = []; ; ) {
    // A weight is two characters.
    const room = Math.min(longest, (2 * (window - maxOutputTokens)) / tokensPerWeight);
    const { text, omitted } = evidence(state.sent.packet, emissions, room);
    await admit();
    const { outcome, accounting } = await exchange(route, {
      packet: { system: SYSTEM, log: [], tail: text },
      cacheKey: `${id.workspace}-requiem`,
      effort: settings.effort,
      maxOutputTokens,
      timeoutMs: settings.providerTimeoutMs,
      signal: new AbortController().signal,
      onDelta: () => {},
    });
    const mayRetry = requests.push(accounting) < MOST_REQUESTS;
    const onlyReasoned = outcome.kind === "reply" && outcome.cutOff && !outcome.text.trim();
    if (mayRetry && outcome.kind === "overflow") longest = text.length / 2;
    else if (mayRetry && onlyReasoned && maxOutputTokens < larger) maxOutputTokens = larger;
    else {
      const said = outcome.kind === "reply" ? { text: outcome.text } : { problem: outcome.problem };
      return { ...id, ...said, omitted, requests };
    }
  }
}

/** Asks a model what helped and what hindered each worker. It runs no operation and adds nothing to the journal. */
export async function requiem(
  source: HistorySource,
  scope: HistoryScope,
  route: Route,
  settings: Settings,
  governor: Governor,
): Promise<ExportedFile[]> {
  const admit: Admit = async () => {
    await governor.catchUp();
    const rules = governor.rules({ settings, purpose: "program" });
    if (rules.refusal) throw new FencelineError(rules.refusal);
    unwrap(rules.admitModel({ id: route.id, location: route.provider.location }));
  };
  const testimonies: Testimony[] = [];
  for await (const past of replay(source, scope)) {
    const testimony = await interview(past, route, settings, admit);
    if (testimony) testimonies.push(testimony);
  }
  const usage = billOf(testimonies.flatMap(({ requests }) => requests));
  const sections = testimonies.map(
    ({ workspace, worker, text, problem }) =>
      `## ${workspace}, worker ${worker}\n\n${text || `No answer. ${problem?.detail ?? ""}`}\n`,
  );
  const title = `# Requiem\n\nWritten by ${route.id}: ${describeBill(usage)}.\n`;
  return [
    { name: "requiem.md", text: [title, ...sections].join("\n") },
    { name: "requiem.json", text: JSON.stringify({ model: route.id, usage, testimonies } satisfies Requiem, null, 2) },
  ];
}
