import { fail, messageOf, ok, problem, type Result } from "../contracts/result.ts";
import type { Proposal } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import { previewed } from "../log/body.ts";
import type { Connector, Page, PreparedRequest } from "../ports/connector.ts";
import type { Launcher } from "../ports/executor.ts";
import { openStream, type PlannedCommand } from "./command.ts";
import { type Context, finishSteps, openTurn } from "./context.ts";
import { type Consent, consentTo, effectOf, refused, review } from "./review.ts";
import { assess, stillCleared } from "./risk.ts";

export const isLauncher = (answer: Page | Launcher): answer is Launcher => "start" in answer;

/** `*.example.com` covers every name below it. */
export const isListedHost = (host: string, { webHosts }: Context["settings"], records: Context["records"]): boolean =>
  records.hosts.has(host) ||
  webHosts.some((listed) => listed === host || (listed.startsWith("*.") && host.endsWith(listed.slice(1))));

export function carryOut({ perform }: PreparedRequest, context: Context): Promise<Result<Page | Launcher>> {
  const { signal, loop, settings, records } = context;
  // Where policy judges effects, a redirect to another host has to be asked for, so that policy sees it too.
  const isKnownHost = (host: string): boolean =>
    !context.rules.asks("classify-effect-risk") &&
    (loop.terms.proposals === "accept" || isListedHost(host, settings, records));
  return perform({ signal, isKnownHost }).catch((error) => fail(502, "connector-fault", messageOf(error)));
}

/** A URL can carry data out, so the first read from a host is proposed. Only a person's yes is remembered. */
async function agreeToHost(host: string, proposal: Omit<Proposal, "id">, context: Context): Promise<Result<Consent>> {
  const { loop, settings, records } = context;
  // It may have been revoked by another process a moment ago.
  await records.catchUp();
  const risk = await assess(proposal, loop.effects + 1, context);
  if (!risk.ok) return risk;
  const isPending = loop.turn?.proposal?.proposal.host === host;
  if (!isPending && !risk.value && isListedHost(host, settings, records)) return ok({ byPerson: false });
  const draft = { op: "READ", status: 200, operands: proposal.targets };
  const verdict = await consentTo(effectOf(proposal, draft, context), risk.value, context);
  if (!loop.turn?.proposal || (!verdict.ok && context.signal.aborted)) return verdict;
  // What policy wants a person to see, it wants them to see each time.
  if (verdict.ok && !loop.turn.proposal.proposal.risk) await records.append([{ type: "host", host, allowed: true }]);
  // The same step may go on to propose a write, or another host.
  context.record({ type: "steps.done", steps: [] });
  return verdict;
}

/** Reads a remote address, and keeps the page for later reads of parts of it. */
export async function fetchRemote(
  connector: Connector,
  url: string,
  options: Record<string, unknown>,
  context: Context,
): Promise<Result<Page | Launcher>> {
  const request = connector.prepare({ op: "READ", url, body: "", options });
  if (!request.ok) return request;
  const { host, description } = request.value;
  const profile = host === undefined ? undefined : { op: "READ", targets: [url], command: description, host };
  const agreed = profile ? await agreeToHost(profile.host, profile, context) : ok({ byPerson: false });
  if (!agreed.ok) return agreed;
  const { admission, loop } = context;
  const admitted = await stillCleared({ admission, profile, count: loop.effects + 1, ...agreed.value }, context);
  const answer = admitted.ok ? await carryOut(request.value, context) : admitted;
  // What can be listed is near at hand, and a kept copy would hide a change to it.
  if (answer.ok && !isLauncher(answer.value) && !connector.list)
    context.pages.keep(url, answer.value, context.loop.number);
  return answer;
}

/** A page that is needed whole, as COPY and BARE need theirs. */
export async function fetchPage(connector: Connector, url: string, context: Context): Promise<Result<Page>> {
  const kept = context.pages.get(url, context.loop.number);
  const answer = kept ? ok(kept) : await fetchRemote(connector, url, {}, context);
  if (!answer.ok) return answer;
  if (!isLauncher(answer.value)) return ok(answer.value);
  const unheard = new AbortController();
  unheard.abort();
  const run = await answer.value.start({
    signal: unheard.signal,
    write: () => {},
    ask: async () => ok({ status: "cancelled" }),
  });
  if (run.ok) await run.value.stop?.();
  return fail(400, "open-stream", `${url} is a stream, which has no whole text.`, { recovery: "READ it to open it." });
}

/** An effect outside the engine that is over when it answers: a remote write, or input to a running command. */
export interface PlannedCall {
  draft: Draft;
  proposal: Omit<Proposal, "id">;
  /** Input is for a command that is running, so it does not wait for one to end. */
  isInput?: boolean;
  /** For the stream, should the answer be one. */
  start: PlannedCommand["start"];
  perform(): Promise<Result<Page | Launcher | undefined>>;
}

export async function performCall(
  step: number,
  { draft, proposal, start, perform }: PlannedCall,
  context: Context,
): Promise<void> {
  const verdict = await review(effectOf(proposal, draft, context), context);
  if (context.signal.aborted) return;
  if (!verdict.ok) return finishSteps(context, [step], [refused(draft, verdict.problem)]);

  const intent = { type: "call.begun", step, draft, entry: start.entry } as const;
  if (!(await context.intend(intent, context.admission?.rules, { sync: true }))) return;
  const answer = await perform();
  if (!answer.ok) return finishSteps(context, [step], [refused(draft, answer.problem)]);
  if (answer.value && isLauncher(answer.value)) {
    return openStream(
      step,
      { start, draft: { ...draft, status: 102 }, launcher: answer.value, manner: "open" },
      context,
    );
  }
  // The answer cannot be read again, so its short channels go into the row too.
  const [[, reply] = [], ...others] = Object.entries(answer.value?.channels ?? {});
  const brief = others.flatMap(([name, { text }]) =>
    text.length <= context.settings.errorDetailChars ? [[`#${name}`, text]] : [],
  );
  const facts = { ...draft.facts, ...Object.fromEntries(brief) };
  finishSteps(
    context,
    [step],
    [{ ...draft, facts, status: answer.value?.status ?? 200, ...previewed(reply?.text ?? "", context.settings) }],
  );
}

/** A call that a crash cut short is never made again. */
export function closeInterruptedCall(context: Context): void {
  const { calling } = openTurn(context);
  const lost = problem(
    500,
    "interrupted",
    "The engine stopped while this was being sent, so its outcome is not known.",
  );
  if (calling) finishSteps(context, [calling.step], [refused(calling.draft, lost)]);
}
