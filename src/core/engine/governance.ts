import { defaultRules } from "../decisions/default-rules.ts";
import type { Governor, Rules, Scene } from "../decisions/governor.ts";
import { streamNames } from "../journal/stream.ts";
import type { PolicyNode, PolicyPorts } from "../policy/node.ts";
import type { Settings } from "../settings/settings.ts";

/** The engine's governor. None of the policy layer is loaded until the database holds some policy, or it is asked for. */
export class Governance implements Governor {
  readonly #ports: PolicyPorts;
  readonly #defaults = new WeakMap<Settings, Rules>();
  #loading: Promise<PolicyNode> | undefined;
  #node: PolicyNode | undefined;

  constructor(ports: PolicyPorts) {
    this.#ports = ports;
  }

  get position(): number {
    return this.#node?.position ?? 0;
  }

  node(): Promise<PolicyNode> {
    this.#loading ??= import("../policy/node.ts").then(({ PolicyNode }) => {
      this.#node = new PolicyNode(this.#ports);
      return this.#node;
    });
    return this.#loading;
  }

  async catchUp({ grant }: Pick<Scene, "grant"> = {}): Promise<void> {
    // Work that names a derived set needs the policy layer, even if only to be refused.
    const stored =
      this.#node || grant !== undefined ? undefined : await this.#ports.storage.read(streamNames.policy, 0, 1);
    if (!stored?.ok || stored.value.length > 0) await (await this.node()).catchUp();
  }

  rules(scene: Scene): Rules {
    if (this.#node) return this.#node.rules(scene);
    const rules = this.#defaults.get(scene.settings) ?? defaultRules(scene.settings);
    this.#defaults.set(scene.settings, rules);
    return rules;
  }

  async close(): Promise<void> {
    await (await this.#loading)?.close();
  }
}
