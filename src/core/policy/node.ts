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
  #snapshot: Snapshot;
  #view: { force: InForce; rules: WeakMap<Settings, Map<string, Rules>> } | undefined;
  /** Compiled content, by digest. It is inert: only a live generation makes it answer. */
  #opened = new Map<string, Opened>();
  readonly #inTurn = serial();

  constructor(ports: PolicyPorts) {
    this.ports = ports;
    this.#snapshot = snapshotOf(this.state, [], ports.settings.impact);
    this.ledger = new Ledger(ports.storage, ports.system);
    this.session = ports.system.randomId(16);
  }

  get #current(): { force: InForce; rules: WeakMap<Settings, Map<string, Rules>> } {
    const [view, { system }] = [this.#view, this.ports];
    // Rules are asked for many times a turn, so the clock is read only if something can expire.
    if (view && (view.force.until === Infinity || system.now() < view.force.until)) return view;
    const force = inForce(this.#snapshot, system.now());
    // What has expired stays so, even if the clock is set back.
    this.#snapshot = force;
    this.#view = { force, rules: new WeakMap() };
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
    for (const record of await this.#unread()) {
      const fact = record.ok ? await this.verify(record.value) : record;
      if (fact.ok) this.state.apply(fact.value);
      else this.state.damage.set(this.#read, fact.problem);
      this.#read++;
    }
    if (this.#read !== this.position) await this.#publish();
  }

  /** A read gives all or nothing, so around damage the records are read one by one, and no sound one is lost. */
  async #unread(): Promise<Result<string>[]> {
    const { storage } = this.ports;
    // This is asked every turn, and there is seldom anything.
    const first = await storage.read(streamNames.policy, this.#read, 1);
    if (first.ok && first.value.length === 0) return [];
    const whole = await storage.read(streamNames.policy, this.#read);
    if (!isDamage(whole)) return unwrap(whole).map(ok);
    for (const records: Result<string>[] = []; ; ) {
      const next = await storage.read(streamNames.policy, this.#read + records.length, 1);
      if (!next.ok && isDamage(next)) records.push(next);
      else {
        const [record] = unwrap(next);
        if (record === undefined) return records;
        records.push(ok(record));
      }
    }
  }

  /** The same checks for a record that is offered as for one that is read. */
  async verify(record: string): Promise<Result<PolicyFact>> {
    const [{ state }, { system }] = [this, this.ports];
    const written = readJson(record, "The document", "admission");
    if (!written.ok) return written;
    const fact = checkDocument(PolicyFact, written.value, "The document", "admission");
    if (!fact.ok) return fact;
    const asWritten = { ...Object(written.value), schema: fact.value.schema };
    const signed = "signature" in fact.value ? await authorize(fact.value, asWritten, this.#read, state, system) : done;
    const step = signed.ok ? checkStep(fact.value, state, system) : signed;
    return step.ok ? fact : step;
  }

  /** An installed package, verified from its bytes, if its authors are still trusted. */
  async open(digest: string): Promise<Result<Opened>> {
    const known = this.#opened.get(digest);
    const opened = known ? ok(known) : await this.#load(digest);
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
    const [{ state }, { settings, sandbox }] = [this, this.ports];
    const activations: Live[] = [];
    for (const generation of liveGenerations(state, this.session)) {
      const digest = generation.document["package/digest"];
      const { manifest } = state.packages.get(digest) ?? {};
      if (manifest) activations.push({ generation, manifest, opened: await this.open(digest) });
    }
    const usable = activations.flatMap(({ opened }) => (opened.ok ? opened.value : []));
    this.#opened = new Map(usable.map((opened) => [opened.digest, opened]));
    this.#snapshot = snapshotOf(state, activations, settings.impact);
    this.#view = undefined;
    this.position = this.#read;
    await sandbox?.retain(state.safeMode ? [] : usable.flatMap(({ manifest }) => Object.values(manifest.files)));
  }

  /**
   * Stores the document that `make` gives, once it verifies and passes `check`. A signer may take minutes, so no loop
   * waits for `make`. If anything else is stored meanwhile, the document is made again.
   */
  async append(
    make: () => Promise<Result<unknown>> | Result<unknown>,
    check: (fact: PolicyFact) => Result<void>,
  ): Promise<Result<void>> {
    for (;;) {
      await this.catchUp();
      const { position } = this;
      const document = await make();
      if (!document.ok) return document;
      const record = JSON.stringify(document.value) ?? "";
      const stored = await this.#inTurn(() => this.#storeAt(position, record, check));
      if (stored) return stored;
    }
  }

  /** Undefined if the position has been taken. */
  async #storeAt(
    position: number,
    record: string,
    check: (fact: PolicyFact) => Result<void>,
  ): Promise<Result<void> | undefined> {
    const { storage, system } = this.ports;
    if (this.#read !== position) return undefined;
    const fact = await this.verify(record);
    const admitted = fact.ok ? check(fact.value) : fact;
    if (!admitted.ok) return admitted;
    const appends = [{ stream: streamNames.policy, position, record }];
    const stored = await storage.append({ id: system.randomId(12), appends, sync: true });
    if (!stored.ok && !isKind(stored.problem, "position-moved")) return stored;
    await this.#catchUp();
    if (stored.ok) return stored;
    return this.#read > position
      ? undefined
      : refuse("policy/damaged", "Policy that this engine has read is no longer in the database.", {
          boundary: "policy-stream",
          recovery: "Restore the database, or restart the engine and declare again what is missing.",
        });
  }

  async close(): Promise<void> {
    await this.ports.sandbox?.retain([]);
  }
}
