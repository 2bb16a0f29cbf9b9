import { IMPACTS } from "../../contracts/impact.ts";
import { ok, type Result } from "../../contracts/result.ts";
import { compose } from "../../decisions/compose.ts";
import { plain } from "../../decisions/documents.ts";
import { HOOKS, type Hook } from "../../decisions/hooks.ts";
import { canonical } from "../../decisions/identity.ts";
import { answerTo, type Offer } from "../../decisions/offer.ts";
import type { Outcome } from "../../decisions/outcomes.ts";
import type { Producer } from "../../decisions/producers.ts";
import { validate } from "../../decisions/validate.ts";
import { installed } from "../activation.ts";
import { decisionFact, latestAudit, type Recorded } from "../audit.ts";
import { admitAt } from "../declarations/guards.ts";
import { ACTIVATION, type Activation } from "../facts.ts";
import { governing, type Live, producersOf } from "../in-force.ts";
import type { PolicyNode } from "../node.ts";
import { capabilitiesOf } from "../packages/manifest.ts";
import { all, type Opened, openPackage } from "../packages/open.ts";
import { answering } from "../rules.ts";
import { decisionEntry, verdictOf } from "./decisions.ts";
import type { DecisionEntry, Verdict } from "./entries.ts";

/** A script may use its whole time on every offer. */
const LONGEST_MS = 20_000;

/** What a package would have made of the offers on record. */
export interface Simulation {
  name: string;
  digest: string;
  /** Whether its authors are trusted, as they must be before it is installed. */
  trusted: boolean;
  /** How many recorded decisions were put to the package. */
  replayed: number;
  /** Older offers that there was no time for. */
  skipped: number;
  /** Newest first. */
  changes: { recorded: DecisionEntry; simulated: Verdict }[];
  /** Its hooks with no offer on record. An offer is made only while some producer answers its hook. */
  unrecorded: Hook[];
  /** Its parts that a replay does not exercise: evidence processes, an envelope, guards and derived sets. */
  untried: string[];
}

/** What the engine does when nobody decides, so that to choose the default is no change. */
function defaultOutcome(offer: Offer): Outcome | undefined {
  const [kind, ids] = [HOOKS[offer["hook/id"]].class, offer.candidates.map(({ id }) => id)];
  const chosen = kind.startsWith("select") ? { "candidate/id": ids[0] } : kind === "order" && { "candidate/ids": ids };
  const admitted = validate(offer, answerTo(offer, { kind, ...chosen }));
  return admitted.ok ? admitted.value?.outcome : undefined;
}

const effectOf = (offer: Offer, { code, outcome }: Omit<Verdict, "summary">): string =>
  code ?? canonical(outcome ?? defaultOutcome(offer) ?? {});

/** The operator's guards on activation hold here too, since the package's code is about to run. */
async function candidate(subject: string, node: PolicyNode): Promise<Result<Opened>> {
  const digest = /^[\w.:-]{1,100}$/.test(subject) ? installed(subject, node) : undefined;
  const opened = await (!digest ? openPackage(subject, node.ports) : digest.ok ? node.open(digest.value) : digest);
  if (!opened.ok) return opened;
  const { producers, "package/name": name } = opened.value.manifest;
  const guards = node.force.guards.filter(({ source }) => !source.startsWith(`guard:${name}/`));
  const admitted = all(producers.map((one) => admitAt("package-activation", capabilitiesOf(one), guards)));
  return admitted.ok ? opened : admitted;
}

/** On the terms that the package itself suggests. Nobody has signed it, so it has only what routing reads of an activation. */
function asIfActive(opened: Opened, { state }: PolicyNode): Live {
  const { manifest, digest } = opened;
  const document = {
    schema: ACTIVATION,
    "package/digest": digest,
    "operational/class": manifest["operational/class"],
    producers: manifest.producers.map(({ file, "suggested/mode": mode, "suggested/priority": priority }) => ({
      file,
      mode,
      priority,
    })),
  } as Activation;
  const [name, number] = [manifest["package/name"], state.generations.length + 1];
  return { generation: { ref: digest, name, number, document, standing: "active" }, manifest, opened: ok(opened) };
}

/** If its evidence failed, nobody was asked to decide it. */
const wasPut = ({ contributions }: Recorded): boolean =>
  !contributions.some(({ backend, mode, code }) => backend === "evidence" && mode === "required" && code);

function untriedIn({ manifest: { requests }, producers }: Opened): string[] {
  return [
    ...producers.filter(({ backend }) => backend === "evidence").map(({ ref }) => ref),
    ...(requests.envelope ? ["envelope"] : []),
    ...requests.guards.map((terms) => `guard:${terms["guard/name"]}`),
    ...requests.derived.map((terms) => terms["capability/id"]),
  ];
}

/** `subject` is a package's text, or the name or digest of one that is installed. It takes the place of any of its name. */
export async function simulate(subject: string, node: PolicyNode): Promise<Result<Simulation>> {
  const { storage, system } = node.ports;
  await node.catchUp();
  const opened = await candidate(subject, node);
  if (!opened.ok) return opened;
  const { manifest, digest, authors, producers } = opened.value;
  const name = manifest["package/name"];
  const others = node.force.activations.filter(({ generation }) => generation.name !== name);
  const force = { ...node.force, safeMode: false, activations: [...others, asIfActive(opened.value, node)] };

  /** Whatever evidence was given then is in the offer. */
  const producersFor = ({ "hook/id": hook, context }: Offer): Producer[] =>
    answering(governing(force, IMPACTS.find((impact) => impact === context.impact) ?? force.impact))
      .flatMap((live) => producersOf(live, hook))
      .filter(({ backend }) => backend !== "evidence");

  const hooks = new Set(producers.map((one) => one["hook/id"]));
  const recorded = (await latestAudit(storage)).facts
    .filter((fact) => fact.type === "decision")
    .filter(wasPut)
    .filter((one) => hooks.has(one.offer["hook/id"]) || one.contributions.some(({ ref }) => ref.startsWith(`${name}/`)))
    .reverse();
  const [changes, deadline]: [Simulation["changes"], number] = [[], system.uptime() + LONGEST_MS];
  let replayed = 0;
  for (const fact of recorded) {
    if (system.uptime() > deadline) break;
    const again = decisionFact(await compose(fact.offer, producersFor(fact.offer), system));
    if (effectOf(fact.offer, again) !== effectOf(fact.offer, fact))
      changes.push({ recorded: decisionEntry(fact), simulated: verdictOf(again, "the default would stand") });
    replayed++;
  }
  return ok(
    plain({
      ...{ name, digest, trusted: authors.every((key) => node.state.trusts(key)) },
      ...{ replayed, skipped: recorded.length - replayed, changes },
      unrecorded: [...hooks].filter((hook) => !recorded.some(({ offer }) => offer["hook/id"] === hook)),
      untried: untriedIn(opened.value),
    }),
  );
}
