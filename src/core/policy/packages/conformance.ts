import { ok, type Result } from "../../contracts/result.ts";
import { compose } from "../../decisions/compose.ts";
import { checkDocument, schemaOf } from "../../decisions/documents.ts";
import { canonical } from "../../decisions/identity.ts";
import { answerTo, type Offer, offerOf, type Provenance } from "../../decisions/offer.ts";
import { DEFERRAL } from "../../decisions/outcomes.ts";
import { codeAnswer, type Producer } from "../../decisions/producers.ts";
import { refuse } from "../../decisions/refusals.ts";
import type { Produced, Sandbox } from "../../ports/sandbox.ts";
import type { System } from "../../ports/system.ts";
import type { Report } from "../facts.ts";
import { CORPUS, Corpus, type Fixture, Fixtures, type HostileCase, PROOFS } from "./corpus.ts";
import type { Compiled, Opened } from "./open.ts";
import { jsonIn } from "./pack.ts";
import { probe } from "./probes.ts";

const BOUNDARY = "package-conformance";

const REHEARSAL: Provenance = {
  "causal/context-ref": "causal:rehearsal",
  "policy/source": "distribution-default",
  "envelope/refs": [],
};

const UNRANKED = { mode: "required", priority: 0, package: "", generation: 0 } as const;

/** A package's producers for a hook, outside any activation. Evidence processes have the host's rights, so they are not started. */
export const rehearsing = (producers: readonly Compiled[], hook: string): Producer[] =>
  producers
    .filter((one) => one["hook/id"] === hook && one.backend !== "evidence")
    .map((one) => ({ ...one, ...UNRANKED }));

function hostile({ outcome, overriding, fault }: HostileCase, offer: Offer): Producer {
  const output = JSON.stringify({ ...answerTo(offer, outcome), ...overriding });
  const produced: Produced = fault ? { ok: false, fault, detail: fault } : { ok: true, output };
  const sandbox: Sandbox = { run: async () => produced, retain: async () => {} };
  const answer = codeAnswer({ backend: "script", bytes: new Uint8Array(), digest: "" }, "corpus", sandbox);
  return { ref: "corpus", backend: "script", answer, ...UNRANKED };
}

/** The outcome, or the code of the refusal. */
async function tryOffer(
  sample: Fixture | HostileCase,
  producers: (offer: Offer) => Producer[],
  system: System,
): Promise<object | string> {
  const offer = offerOf(sample["hook/id"], sample, REHEARSAL, system);
  const { decision } = await compose(offer, producers(offer), system);
  return decision.ok ? (decision.value?.outcome ?? DEFERRAL) : String(decision.problem.code);
}

function fits(got: object | string, expected: Fixture["expect"]): boolean {
  if (typeof got === "string" || typeof expected === "string") return got === expected;
  return canonical({ ...got, ...expected }) === canonical(got);
}

const failed = (detail: string): Result<never> => refuse("package/conformance-failed", detail, { boundary: BOUNDARY });

const wrong = (file: string, name: string, got: object | string): Result<never> =>
  failed(`In ${file}, "${name}" gave ${JSON.stringify(got)}.`);

/** Runs a package's fixtures and refusal cases through the engine's own validators. Passing is evidence, not proof. */
export async function conform({ manifest, files, producers }: Opened, system: System): Promise<Result<Report>> {
  const corpus = manifest["refusal-corpus"];
  const [proven, exercised] = [new Set<string | undefined>(), new Set<string>()];
  let [refusals, fixtures] = [0, 0];
  for (const file of [corpus, ...manifest.fixtures]) {
    const document = jsonIn(file, files, BOUNDARY);
    if (!document.ok) return document;
    if (schemaOf(document.value) === CORPUS) {
      const read = checkDocument(Corpus, document.value, file, BOUNDARY);
      if (!read.ok) return read;
      for (const one of read.value.cases) {
        const got =
          "probe" in one
            ? await probe(one.probe, system)
            : await tryOffer(one, (offer) => [hostile(one, offer)], system);
        if (got !== one.expect) return wrong(file, one.name, got);
        proven.add(one.proves);
        refusals++;
      }
    } else {
      const read = checkDocument(Fixtures, document.value, file, BOUNDARY);
      if (!read.ok) return read;
      for (const one of read.value.cases) {
        const got = await tryOffer(one, () => rehearsing(producers, one["hook/id"]), system);
        if (!fits(got, one.expect)) return wrong(file, one.name, got);
        exercised.add(one["hook/id"]);
        fixtures++;
      }
    }
  }
  const missing = PROOFS.filter((proof) => !proven.has(proof));
  if (missing.length > 0) return failed(`The refusal corpus has no case for ${missing.join(", ")}.`);
  return ok({ "corpus/digest": manifest.files[corpus] ?? "", refusals, fixtures, hooks: [...exercised].sort() });
}
