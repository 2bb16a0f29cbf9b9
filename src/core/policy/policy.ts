import { ok, type Result, unwrap } from "../contracts/result.ts";
import { checkDocument, instant } from "../decisions/documents.ts";
import { digestOf, digestOfBytes, newIdentifier } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import { encode } from "../text/encoding.ts";
import { planFor } from "./activation.ts";
import { admitFact, audited } from "./admission.ts";
import { ACTIVATION, INSTALLATION, type Report, SignedFact, TRIAL } from "./facts.ts";
import type { Inspection } from "./inspection/entries.ts";
import { type Explanation, explain } from "./inspection/explain.ts";
import { graph } from "./inspection/graph.ts";
import { inspect } from "./inspection/inspect.ts";
import { type Simulation, simulate } from "./inspection/simulate.ts";
import { type PolicyNode, packageKey } from "./node.ts";
import { Operator } from "./operator.ts";
import { conform } from "./packages/conformance.ts";
import { type Container, looseText, type PackageFiles, packageText } from "./packages/manifest.ts";
import { openPackage } from "./packages/open.ts";
import { containerOf, describe, packable } from "./packages/pack.ts";
import type { ActivationPlan, PlanOptions } from "./packages/plan.ts";
import type { Challenge, Signer } from "./signed.ts";

/** A folder of policy: each file's text or bytes, by its path. */
export type PolicyFiles = Readonly<Record<string, string | Uint8Array>>;

/** Signatures on loose files, each with the file that it is for. */
export type LooseSignatures = Container["signatures"];

/** A package that is stored, and does nothing yet. */
export interface Installed {
  name: string;
  digest: string;
  conformance: Report;
}

const bytesOf = (files: PolicyFiles): PackageFiles =>
  new Map(
    Object.entries(files).map(([path, content]) => [path, typeof content === "string" ? encode(content) : content]),
  );

/** The operator's policy on one database. Nothing here can change what is in force: that takes `operator`. */
export class Policy {
  readonly #node: PolicyNode;

  /** @internal */
  constructor(node: PolicyNode) {
    this.#node = node;
  }

  /** What the holder of an operator's key can do. */
  operator(signer: Signer): Operator {
    return new Operator(this.#node, signer);
  }

  /** Checks a folder, adds the standard refusal corpus, and signs it. Gives the package as text. `name` yields to `policy.json`'s. */
  async pack(files: PolicyFiles, author: Signer, { name }: { name?: string } = {}): Promise<string> {
    const { ports } = this.#node;
    const described = unwrap(describe(bytesOf(files), { name, mode: "package" }, ports.system));
    const value = await author.sign(packageText(digestOf(described.manifest, ports.system)));
    const text = containerOf(described.manifest, described.files, [{ key: author.key, value }]);
    unwrap(await conform(unwrap(await openPackage(text, ports)), ports.system));
    return text;
  }

  /** Verifies a package, runs its corpus and fixtures, and stores it. It is inert until an operator activates it. */
  async install(text: string): Promise<Installed> {
    return audited(await this.#install(text, "package"), this.#node);
  }

  /** Signs each file by itself, for `importLoose`. */
  signLoose(files: PolicyFiles, author: Signer): Promise<LooseSignatures> {
    const signing = [...packable(bytesOf(files))].map(async ([file, bytes]) => ({
      key: author.key,
      value: await author.sign(looseText(file, digestOfBytes(bytes, this.#node.ports.system))),
      file,
    }));
    return Promise.all(signing);
  }

  /** Installs signed files as a package that cannot be passed on. The setting `allowLooseSignedFiles` must be on. */
  async importLoose(
    files: PolicyFiles,
    signatures: LooseSignatures,
    { name }: { name?: string } = {},
  ): Promise<Installed> {
    const { settings, system } = this.#node.ports;
    const described = settings.allowLooseSignedFiles
      ? describe(bytesOf(files), { name, mode: "loose-file-import" }, system)
      : refuse("package/loose-import-disabled", "Loose files may not be imported.", {
          boundary: "package-install",
          recovery: "Pack them, or turn on allowLooseSignedFiles.",
        });
    const { manifest, files: all } = await audited(described, this.#node);
    return audited(await this.#install(containerOf(manifest, all, signatures), "loose-file-import"), this.#node);
  }

  async #install(text: string, mode: string): Promise<Result<Installed>> {
    const [node, boundary] = [this.#node, "package-install"];
    const { storage, system } = node.ports;
    await node.catchUp();
    const opened = await openPackage(text, node.ports);
    if (!opened.ok) return opened;
    const { digest, manifest, authors } = opened.value;
    if (manifest["container/mode"] !== mode)
      return refuse("package/loose-import-disabled", "This was made from loose files, and cannot be passed on.", {
        boundary,
      });
    const stranger = authors.find((key) => !node.state.trusts(key));
    if (stranger) {
      const recovery = `If you trust its author: \`fenceline policy trust ${stranger}\`.`;
      return refuse("package/signing-authority-untrusted", "The package is signed by a key that is not trusted.", {
        boundary,
        source: stranger,
        recovery,
      });
    }
    const report = await conform(opened.value, system);
    if (!report.ok) return report;

    unwrap(await storage.putBlob(packageKey(digest), encode(text)));
    const fact = { schema: INSTALLATION, "package/digest": digest, manifest, authors, report: report.value };
    const stored = await admitFact(node, () => ok({ ...fact, at: instant(system.now()) }));
    return stored.ok ? ok({ name: manifest["package/name"], digest, conformance: report.value }) : stored;
  }

  /** What activating an installed package, by name or digest, would do. It changes nothing. */
  async plan(name: string, options: PlanOptions = {}): Promise<ActivationPlan> {
    await this.#node.catchUp();
    return unwrap(await planFor(name, options, this.#node));
  }

  /** What is in force, who said so, and what it has refused. No view holds a prompt, a secret, a signature or content. */
  inspect(): Promise<Inspection> {
    return inspect(this.#node);
  }

  /** A setting, a fixed limit, a hook, a refusal code, or any ref or name from `inspect`. Default: the last refusal. */
  async explain(subject?: string): Promise<Explanation> {
    return unwrap(explain(await this.inspect(), subject));
  }

  /** The projection as a Mermaid flowchart. */
  async graph(): Promise<string> {
    return graph(await this.inspect());
  }

  /** Replays recorded offers against a package, given as its text or an installed name or digest. It stores nothing. */
  async simulate(subject: string): Promise<Simulation> {
    return unwrap(await simulate(subject, this.#node));
  }

  /** For a document that is signed elsewhere. It is good for five minutes, until any other policy is stored. */
  async challenge(): Promise<Challenge> {
    const { state, ports } = this.#node;
    await this.#node.catchUp();
    return {
      "node/id": state.node ?? newIdentifier("node", ports.system),
      position: this.#node.position,
      nonce: ports.system.randomId(16),
    };
  }

  /** Admits a declaration or revocation that an operator has signed over a `challenge`. */
  async submit(document: unknown): Promise<void> {
    const fact = checkDocument(SignedFact, document, "The document", "admission");
    const isActivation = fact.ok && (fact.value.schema === ACTIVATION || fact.value.schema === TRIAL);
    const unplanned = refuse("activation/plan-stale", "An activation is made from its plan, by `activate`.", {
      boundary: "package-activation",
    });
    await audited(
      await admitFact(this.#node, () => (isActivation ? unplanned : fact.ok ? ok(document) : fact)),
      this.#node,
    );
  }
}
