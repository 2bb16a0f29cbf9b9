import { admit } from "../authority/policy.ts";
import { readInstructions } from "../checkout/instructions.ts";
import { notice } from "../contracts/notice.ts";
import { done, type Result, unwrap } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import { fetchPage } from "../effects/remote.ts";
import { FILE_READ, NO_TOOLS, type Toolset } from "../functionality/toolset.ts";
import type { FactOf } from "../journal/facts.ts";
import type { Equipment, LoopContext } from "../loop/context.ts";
import { askAside } from "../loop/inference.ts";
import { Entries } from "../state/entries.ts";
import type { Loop } from "../state/loop.ts";
import { channelsOf } from "../streams/streams.ts";
import { pendingProposal, putToPerson } from "./requests.ts";
import type { Stopwatch } from "./stopwatch.ts";
import { WorkerTeam } from "./team.ts";
import type { Worker } from "./worker.ts";

/** A turn is read with the executors that it was taught, however they change later, so those are in the journal. */
function recordVocabulary({ executors, documents }: Toolset, { self, loop, record }: LoopContext): void {
  const before = self.vocabulary;
  const names = [...executors.keys()];
  const now: FactOf<"vocabulary"> = {
    type: "vocabulary",
    executors: names,
    json: names.filter((name) => executors.get(name)?.takesJson),
    documents: [...documents.keys()],
  };
  if (JSON.stringify(before) === JSON.stringify(now) || (loop.terms.route && loop.turn?.weight !== undefined)) return;
  record(now);

  const missing = (paths: readonly string[], from: readonly string[]): string =>
    paths
      .filter((path) => !from.includes(path))
      .map((path) => `worker://~/${path}`)
      .join(", ");
  const [added, gone] =
    before && loop.terms.route
      ? [missing(now.documents, before.documents), missing(before.documents, now.documents)]
      : [];
  const message = [added && `Now available: ${added}.`, gone && `No longer available: ${gone}.`]
    .filter(Boolean)
    .join(" ");
  if (message) record({ type: "notice", notice: notice("info", "tools_changed", message) });
}

/** Puts a loop on the model that policy has chosen for it, if it has. */
export function followChoice(context: LoopContext): Result<void> {
  const { models, loop } = context;
  if (!loop.chosen.route || context.routes.length === 0) return done;
  const route = models.recall(loop.chosen.route, context.routes[0]?.provider);
  const routes = route.ok ? models.withFallbacks(route.value) : route;
  if (routes.ok) context.routes = routes.value;
  return routes.ok ? done : routes;
}

/** A passage of a flow or a room knows only what it is told, so the other conversations are not there for it. */
const isInSight = (other: string, { top, session: { state } }: Worker): boolean =>
  state.workers.has(other) && (!top.state.loop?.terms.purpose || state.topOf(other) === top.name);

/** Connects a loop to its worker and its workspace. */
export function contextFor(
  worker: Worker,
  loop: Loop,
  equipment: Equipment,
  signal: AbortSignal,
  stopwatch: Stopwatch,
): LoopContext {
  const { session, name, state: self, streams, pages } = worker;
  const { audience, journal, services } = session;
  const { system, formats, root, checkout, governor } = services;
  // A client's program runs with a conversation's tools, and under its policy.
  const principal = session.loaded.get(loop.terms.onBehalfOf ?? name) ?? worker;
  let [tools, generated] = [NO_TOOLS, new Entries()];
  let instructions: Map<string, string> | undefined;

  const context: LoopContext = {
    ...{ ...equipment, system, formats, checkout, self, streams, pages, loop, signal },
    models: services.routes,
    get rules() {
      return worker.rulesOver(loop);
    },
    get settings() {
      return worker.rulesOver(loop).settings;
    },
    decide: session.oversight.decider(
      name,
      () => context.rules,
      () => `${session.id}/${name}/${loop.number}/${loop.turns}`,
    ),
    refreshRules: () => governor.catchUp(),
    get isGoverned() {
      return governor.position > 0;
    },
    async intend(intent, under, options) {
      let stands = true;
      worker.record(intent);
      journal.onlyIf({
        holds: () => !under || context.rules === under,
        withdraw() {
          stands = false;
          worker.record({ type: "withdrawn", intent: intent.type });
        },
      });
      await journal.commit(options);
      return stands;
    },
    park(reason) {
      worker.record({ type: "loop.parked", reason });
      worker.pause(reason);
    },
    blobs: session.blobs,
    search: root.search,
    records: root.records,
    shared: session.state.shared,
    versions: session.versions,
    team: new WorkerTeam(worker, loop, equipment, signal),
    cacheKey: `${session.id}-${session.state.originOf(name)}`,
    get authority() {
      return principal.authorityOver(loop);
    },
    get tools() {
      return tools;
    },
    get generated() {
      return generated;
    },
    async equip() {
      // Equipping starts servers.
      if (context.rules.refusal) return;
      const isTold = checkout && loop.terms.route && admit(context.authority, FILE_READ).ok;
      instructions ??= isTold ? await readInstructions(checkout) : new Map();
      const terms = {
        authority: context.authority,
        author: loop.terms.route ? "model" : "client",
        canAsk: loop.terms.canAsk ?? false,
      } as const;
      const preparing = principal.functionality.toolset(
        terms,
        tools === NO_TOOLS && !worker.parent,
        (alias, { detail }) =>
          context.record({
            type: "notice",
            notice: notice("warn", "unavailable", `${alias} is unavailable. ${detail}`),
          }),
      );
      const ready = await waitFor(preparing, Infinity, system, signal);
      if (!ready) return;
      if (ready !== tools) [tools, generated] = [ready, new Entries([...instructions, ...ready.documents])];
      recordVocabulary(tools, context);
    },
    worker: async (other) => (isInSight(other, worker) ? (await session.worker(other)).state : undefined),
    output(owner, path) {
      const stream = session.loaded.get(owner)?.streams.get(path);
      return stream && channelsOf(stream);
    },
    fetch: (connector, url) => fetchPage(connector, url, context),
    record(fact) {
      worker.record(fact);
      if (fact.type === "chosen") unwrap(followChoice(context));
    },
    recordShared: (fact) => session.record(fact),
    commit: (options) => journal.commit(options),
    report: (notice) => audience.emit({ type: "notice", worker: name, notice }),
    onDelta: (type, text) => audience.emit({ type, worker: name, text }),
    onOutside: (text) => journal.whenCommitted(() => audience.emit({ type: "outside", worker: name, text })),
    async askClient(ms) {
      const proposal = pendingProposal(self);
      const isOpen = (): boolean => pendingProposal(self) !== undefined;
      if (proposal)
        await stopwatch.pausing(() => putToPerson(worker, { type: "proposal", proposal }, isOpen, ms, signal));
    },
    askModel: (prompt, step) => askAside(prompt, step, context),
    sleep: (ms) => stopwatch.pausing(() => waitFor(worker.woken, ms, system, signal)),
    activeMs: () => stopwatch.elapsedMs,
    stamp() {
      const { name: top, state } = worker.top;
      return {
        order: session.nextOrder(),
        during: { worker: top, loop: state.loops.length, turn: state.loops.at(-1)?.turns ?? 0 },
      };
    },
  };
  return context;
}
