import { FencelineError } from "../../contracts/result.ts";
import { instant, plain } from "../../decisions/documents.ts";
import { isRefusal } from "../../decisions/refusals.ts";
import { latestAudit, type RecordedRefusal } from "../audit.ts";
import type { PolicyNode } from "../node.ts";
import { answering } from "../rules.ts";
import { attentionEntry, signsIn } from "./attention.ts";
import { hookEntries } from "./decisions.ts";
import type { DeclarationEntry, Detail, Inspection, Section, SectionEntry, SectionRow } from "./entries.ts";
import { holdingsOf } from "./holdings.ts";
import { refusalEntry, refusalsIn } from "./refusals.ts";
import { defaultsEntry, differencesOf, isBound } from "./settings.ts";

const [MOST_DETAILS, LATEST_REFUSALS] = [12, 20];

/** The views are needed most when something is broken, so a part that fails is reported as missing. */
async function ifReadable<T>(read: () => Promise<T> | undefined): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof FencelineError) return undefined;
    throw error;
  }
}

const sectionOf = (kind: SectionEntry["kind"], rows: readonly SectionRow[] | undefined): Section => ({
  available: rows !== undefined,
  entries: (rows ?? []).map(({ ref, name, summary, terms }) => ({ kind, ref, name, summary, terms })),
});

/** Everything that bears on work now: alarms, then what operators have put in force, then the rest. */
export function currentDetails(all: Omit<Inspection, "summary">): Detail[] {
  const inForce = <T extends { inForce: boolean }>(entries: T[]): T[] => entries.filter((one) => one.inForce);
  const isUsed = ({ ref }: Detail): boolean => inForce(all.generations).some((one) => one.package === ref);
  const details = [
    ...(all.safeMode ? [all.safeMode] : []),
    ...all.damage,
    ...all.attention.security.notices,
    ...all.differences.filter(isBound),
    ...(all.attention.budget ? [all.attention] : []),
    ...all.generations.filter((one) => one.inForce || one.state === "session-active"),
    ...inForce([...all.guards, ...all.derived, ...all.selections]),
    ...all.transitions.filter(({ state }) => state === "planned" || state === "committed"),
    ...all.differences.filter((one) => !isBound(one) && !one.withheld),
    ...all.hooks.filter(({ producers, invocations }) => producers.length + invocations > 0),
    ...all.peers.entries,
    ...all.operators,
    ...all.trustRoots,
    ...all.packages.filter((one) => !isUsed(one)),
    ...all.registries.entries.filter(({ terms }) => !terms?.effective || terms.generation !== 0),
    ...all.differences.filter(({ withheld }) => withheld),
  ];
  return details.map(({ kind, ref, name, summary }) => ({ kind, ref, name, summary }));
}

function worthShowing(refusals: readonly RecordedRefusal[]): RecordedRefusal[] {
  const lastOfCode = new Map(refusals.map((refusal) => [refusal.code, refusal]));
  return refusals.toReversed().filter((one, age) => age < LATEST_REFUSALS || lastOfCode.get(one.code) === one);
}

/** Reads what every instance has stored. It stores nothing, and runs no producer. */
export async function inspect(node: PolicyNode): Promise<Inspection> {
  const { storage, system, settings } = node.ports;
  await node.catchUp();
  const [{ facts, unreadable }, ledger, sections, opened] = await Promise.all([
    latestAudit(storage),
    ifReadable(() => node.ledger.uses()),
    ifReadable(() => node.ports.sections?.()),
    Promise.all([...node.state.packages.keys()].map(async (digest) => [digest, await node.open(digest)] as const)),
  ]);
  // Nothing is awaited after this, so all the parts are of one moment.
  await node.catchUp();

  const [{ force }, holdings] = [node, holdingsOf(node, new Map(opened))];
  const { declarations, ...held } = holdings;
  const declared = (kind: DeclarationEntry["kind"]): DeclarationEntry[] =>
    declarations.filter((one) => one.kind === kind);
  const [decisions, refused] = [facts.filter((fact) => fact.type === "decision"), refusalsIn(facts)];
  const differences = differencesOf(force, settings, declarations);
  const [registries, peers] = [sectionOf("registry", sections?.registries), sectionOf("peer", sections?.peers)];
  const trail = { holdings, decisions, others: [...differences, ...registries.entries, ...peers.entries], system };
  const refusals = worthShowing(refused).map((one) => refusalEntry(one, trail));
  const standing = force.refusal && isRefusal(force.refusal) ? force.refusal : undefined;
  const asked = answering(force).map(({ generation }) => generation.ref);
  const budget = declared("attention-budget").find(({ inForce }) => inForce);
  const counts: Inspection["audit"]["refusals"] = {};
  for (const { code } of refused) counts[code] = (counts[code] ?? 0) + 1;

  const health = force.refusal ? "blocked" : force.safeMode ? "safe-mode" : "sound";
  const isAbsent = health === "sound" && force.declarations.length + force.activations.length === 0;
  const lead = {
    "operator-policy": isAbsent ? "absent" : "present",
    health,
    decisive: standing ? refusalEntry({ ...standing, type: "refusal", retryable: false }, trail) : refusals[0],
  } as const;
  const rest = {
    ...{ defaults: defaultsEntry(system), differences },
    attention: attentionEntry(budget, ledger, signsIn(refused, decisions), system),
    ...held,
    ...{ envelopes: declared("envelope"), guards: declared("guard"), derived: declared("derived-set") },
    budgets: declared("attention-budget"),
    selections: declared("registry-selection"),
    hooks: hookEntries(
      held.generations.filter(({ ref }) => asked.includes(ref)),
      decisions,
      refused,
    ),
    ...{ refusals, registries, peers },
    audit: { facts: facts.length, since: facts[0] && instant(facts[0].at), unreadable, refusals: counts },
  };
  const details = currentDetails({ ...lead, ...rest });
  const summary = { details: details.slice(0, MOST_DETAILS), more: Math.max(0, details.length - MOST_DETAILS) };
  return plain({ ...lead, summary, ...rest });
}
