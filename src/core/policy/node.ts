import { done, isKind, ok, type Result, unwrap } from "../contracts/result.ts";
import { serial } from "../contracts/waiting.ts";
import { checkDocument, readJson } from "../decisions/documents.ts";
import type { Governor, Rules, Scene } from "../decisions/governor.ts";
import { refuse } from "../decisions/refusals.ts";
import type { PatientStorage } from "../journal/patience.ts";
import { streamNames } from "../journal/stream.ts";
import type { Storage } from "../ports/storage.ts";
import type { Settings } from "../settings/settings.ts";
import { decode } from "../text/encoding.ts";
import { Ledger } from "./attention/ledger.ts";
import { authorize } from "./authorize.ts";
import { PolicyFact } from "./facts.ts";
import { type InForce, inForce, type Live, liveGenerations, type Snapshot, snapshotOf } from "./in-force.ts";
import type { SectionRows } from "./inspection/entries.ts";
import { type Opened, openPackage, type PackagePorts } from "./packages/open.ts";
import { rulesFor } from "./rules.ts";
import { PolicyState } from "./state.ts";
import { checkStep } from "./transitions.ts";

export interface PolicyPorts extends PackagePorts {
  storage: PatientStorage & Pick<Storage, "list">;
  /** The engine's own. */
  settings: Settings;
  /** What the layers above add to the views. A section that is left out is reported as unavailable. */
  sections?(): Promise<SectionRows>;
}

/** No workspace's name has a colon, so none of their blobs can have such a key. */
export const packageKey = (digest: string): string => `policy:${digest}`;

/** Storage says 422 of a record that it cannot unpack. */
const isDamage = (result: Result<unknown>): boolean => !result.ok && [404, 422].includes(result.problem.status);

/** One engine's view of the policy stream. Nothing in it is believed until it has been verified here. */
export class PolicyNode implements Governor {
  readonly ports: PolicyPorts;
  readonly state = new PolicyState();
  readonly ledger: Ledger;
  /** Tells this engine's trials from any other's, and from its own before a restart. */
  readonly session: string;
  position = 0;
  #read = 0;
  #snapshot: Snapshot = { declarations: [], activations: [], safeMode: false };
  #view: { force: InForce; rules: WeakMap<Settings, Map<string, Rules>> } | undefined;
  /** Compiled content, by digest. It is inert: only a live generation makes it answer. */
  #opened = new Map<string, Result<Opened>>();
  readonly #inTurn = serial();

  constructor(ports: PolicyPorts) {
    this.ports = ports;
    this.ledger = new Ledger(ports.storage, ports.system);
    this.session = ports.system.randomId(16);
  }

  get #current(): { force: InForce; rules: WeakMap<Settings, Map<string, Rules>> } {
    const now = this.ports.system.now();
    if (!this.#view || now >= this.#view.force.until) {
      const force = inForce(this.#snapshot, now);
      // What has expired stays so, even if the clock is set back.
      this.#snapshot = force;
      this.#view = { force, rules: new WeakMap() };
    }
    return this.#view;
  }

  get force(): InForce {
    return this.#current.force;
  }

  rules(scene: Scene): Rules {
    const { force, rules } = this.#current;
    const { settings, purpose, grant, room, schema } = scene;
    const key = grant === undefined ? purpose : JSON.stringify([purpose, grant, room, schema]);
    const known = rules.get(settings)?.get(key);
    if (known) return known;
    const made = rulesFor(scene, force, { state: this.state, ledger: this.ledger, system: this.ports.system });
    rules.set(settings, (rules.get(settings) ?? new Map()).set(key, made));
    return made;
  }

  catchUp(): Promise<void> {
    return this.#inTurn(() => this.#catchUp());
  }

  async #catchUp(): Promise<void> {
    const { storage } = this.ports;
    let records = await storage.read(streamNames.policy, this.#read);
    // A read gives all or nothing, so whatever comes before a record that cannot be unpacked is lost with it.
    for (; !records.ok && isDamage(records); records = await storage.read(streamNames.policy, this.#read))
      this.state.damage.set(this.#read++, records.problem);
    for (const record of unwrap(records)) {
      const fact = await this.verify(record);
      if (fact.ok) this.state.apply(fact.value);
      else this.state.damage.set(this.#read, fact.problem);
      this.#read++;
    }
    if (this.#read !== this.position) await this.#publish();
  }

  /** The same checks for a record that is offered as for one that is read. */
  async verify(record: string): Promise<Result<PolicyFact>> {
    const [{ state }, { system }] = [this, this.ports];
    const written = readJson(record, "The document", "admission");
    if (!written.ok) return written;
    const fact = checkDocument(PolicyFact, written.value, "The document", "admission");
    if (!fact.ok) return fact;
    const signed =
      "signature" in fact.value
        ? await authorize(fact.value, written.value as PolicyFact, this.#read, state, system)
        : done;
    const step = signed.ok ? checkStep(fact.value, state, system) : signed;
    return step.ok ? fact : step;
  }

  /** An installed package, verified from its bytes, if its authors are still trusted. */
  async open(digest: string): Promise<Result<Opened>> {
    const opened = this.#opened.get(digest) ?? (await this.#load(digest));
    if (!opened.ok || opened.value.authors.every((key) => this.state.trusts(key))) return opened;
    return refuse(
      "package/signing-authority-untrusted",
      `The author of ${opened.value.manifest["package/name"]} is not trusted.`,
      {
        boundary: "package-verification",
        source: digest,
      },
    );
  }

  async #load(digest: string): Promise<Result<Opened>> {
    const bytes = await this.ports.storage.getBlob(packageKey(digest));
    const opened = isDamage(bytes) ? undefined : await openPackage(decode(unwrap(bytes)), this.ports);
    if (opened && (!opened.ok || opened.value.digest === digest)) return opened;
    return refuse("package/digest-mismatch", "The stored package is missing, or is not the one that was installed.", {
      boundary: "package-verification",
      source: digest,
      recovery: "Install it again, or revoke it.",
    });
  }

  /** Rules and position change together, and only once every package that they need is ready. */
  async #publish(): Promise<void> {
    const [{ state }, { system, sandbox }] = [this, this.ports];
    const activations: Live[] = [];
    for (const generation of liveGenerations(state, this.session)) {
      const digest = generation.document["package/digest"];
      const { manifest } = state.packages.get(digest) ?? {};
      if (manifest) activations.push({ generation, manifest, opened: await this.open(digest) });
    }
    const usable = activations.flatMap(({ opened }) => (opened.ok ? opened.value : []));
    this.#opened = new Map(usable.map((opened) => [opened.digest, ok(opened)]));
    [this.#snapshot, this.#view, this.position] = [snapshotOf(state, activations, system.now()), undefined, this.#read];
    await sandbox?.retain(state.safeMode ? [] : usable.flatMap(({ manifest }) => Object.values(manifest.files)));
  }

  /** Stores the record that `make` gives, with the state as it then is. If another instance gets in first, it is made again. */
  append(make: () => Promise<Result<string>>): Promise<Result<void>> {
    const { storage, system } = this.ports;
    return this.#inTurn(async () => {
      for (;;) {
        await this.#catchUp();
        const record = await make();
        if (!record.ok) return record;
        const appends = [{ stream: streamNames.policy, position: this.#read, record: record.value }];
        const stored = await storage.append({ id: system.randomId(12), appends, sync: true });
        if (stored.ok) await this.#catchUp();
        if (stored.ok || !isKind(stored.problem, "position-moved")) return stored;
      }
    });
  }

  async close(): Promise<void> {
    await this.ports.sandbox?.retain([]);
  }
}
