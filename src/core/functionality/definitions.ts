import * as v from "valibot";
import type { Authority } from "../authority/policy.ts";
import { isRecord } from "../contracts/json.ts";
import { done, fail, ok, type Result } from "../contracts/result.ts";
import type { WorkerFact } from "../journal/facts.ts";
import type { Attachment, Family } from "../ports/family.ts";
import type { Settings } from "../settings/settings.ts";
import type { WorkerState } from "../state/worker.ts";
import { type Attachments, checkDefinition, type Wanted } from "./attachments.ts";
import { MEMBERS, modelMayDefine } from "./members.ts";
import { admitStart, mayAttach } from "./toolset.ts";

export const VERBS = ["list", "discover", "add", "enable", "disable", "remove"] as const;
/** What can be done to the definitions of a family. */
export type Verb = (typeof VERBS)[number];
export type Author = "model" | "client";

const Alias = v.pipe(v.string(), v.regex(/^[A-Za-z0-9][\w-]{0,63}$/));
// A skill's folder or an operator's server may have a name that could not be added.
const Named = v.strictObject({ alias: v.pipe(v.string(), v.nonEmpty()) });

const INPUTS = {
  list: v.strictObject({}),
  discover: v.strictObject({ query: v.optional(v.string()), source: v.optional(v.string()) }),
  add: v.strictObject({ alias: Alias, definition: v.unknown() }),
  enable: Named,
  disable: Named,
  remove: Named,
};
/** What a verb of `workspace.manage` takes. */
export type VerbInput<V extends Verb = Verb> = v.InferInput<(typeof INPUTS)[V]>;
type Input = Partial<VerbInput<"discover"> & VerbInput<"add">>;

export interface Defined extends Wanted {
  origin: "operator" | "found" | Author;
  enabled: boolean;
}

export interface DefinitionHost {
  readonly state: WorkerState;
  readonly settings: Settings;
  readonly attachments: Attachments;
  record(fact: WorkerFact): void;
  isKnownHost(host: string): boolean;
  /** A name that an attachment's executor or scheme may not take. */
  isTaken(name: string): boolean;
}

const configured = (family: Family, { mcpServers, agents }: Settings): Record<string, unknown> =>
  family.name === "mcp" ? mcpServers : family.name === "agents" ? agents : {};

/** One worker's definitions in every family: the operator's, those found, and its own, with the six verbs over them. */
export class Definitions {
  readonly #host: DefinitionHost;

  constructor(host: DefinitionHost) {
    this.#host = host;
  }

  /** Sorted by alias, so that no reordering upstream changes a packet. */
  async of(family: Family): Promise<Defined[]> {
    const defined = new Map<string, Defined>();
    const give = (origin: Defined["origin"], alias: string, definition: unknown, revision?: string): void => {
      const enabled = !(isRecord(definition) && definition.disabled === true);
      defined.set(alias, { family, alias, definition, origin, enabled, revision, trusted: origin !== "model" });
    };
    for (const { alias, definition, summary } of (await family.found?.()) ?? [])
      give("found", alias, definition, summary);
    for (const [alias, definition] of Object.entries(configured(family, this.#host.settings)))
      give("operator", alias, definition);
    for (const { family: name, alias, author, definition, enabled } of this.#host.state.definitions.values()) {
      if (name !== family.name) continue;
      if (definition !== undefined) give(author, alias, definition);
      Object.assign(defined.get(alias) ?? {}, { enabled });
    }
    return [...defined.values()].sort((a, b) => (a.alias < b.alias ? -1 : 1));
  }

  async attach(wanted: Wanted, retry = false): Promise<Result<Attachment>> {
    const claimsName =
      wanted.family.folder === "tools" && (this.#host.isTaken(wanted.alias) || /^\d/.test(wanted.alias));
    if (claimsName)
      return fail(409, "name-taken", `${wanted.alias} cannot name an executor.`, { recovery: "Choose another alias." });
    return this.#host.attachments.get(wanted, retry);
  }

  /** All that can be checked before anyone is asked. */
  check(family: Family, verb: Verb, input: unknown, author: Author): Result<Input> {
    const parsed = v.safeParse(INPUTS[verb], input);
    if (!parsed.success) {
      const fields = Object.keys(INPUTS[verb].entries).join(", ") || "no fields";
      return fail(400, "bad-input", `${family.name} (${verb}) takes a JSON object with ${fields}.`, {
        recovery: "An alias is letters, digits, - and _.",
      });
    }
    const given: Input = parsed.output;
    const shaped = verb === "add" ? checkDefinition(family, given.definition) : done;
    if (!shaped.ok) return shaped;
    if (author === "client" || verb === "list" || verb === "discover") return ok(given);
    if (verb === "add" && JSON.stringify(given.definition).includes("${")) {
      return fail(403, "no-secrets", "A definition that a model adds may not refer to the host's variables.");
    }
    const allowed = family.name === MEMBERS ? modelMayDefine(given.definition, this.#host.settings) : done;
    return allowed.ok ? ok(given) : allowed;
  }

  /** A change is recorded at once, and reaches the worker's tools when its next turn begins. */
  async perform(
    family: Family,
    verb: Verb,
    input: Input,
    { author, authority }: { author: Author; authority: Authority },
    signal?: AbortSignal,
  ): Promise<Result<unknown>> {
    if (verb === "discover") return family.discover(input, this.#host.isKnownHost);
    const all = await this.of(family);
    if (verb === "list") return ok(await Promise.all(all.map((defined) => this.#describe(defined, authority))));

    const { alias = "", definition } = input;
    const known = all.find((defined) => defined.alias === alias);
    if (verb === "add" && known && JSON.stringify(known.definition) !== JSON.stringify(definition)) {
      return fail(409, "alias-taken", `${alias} is already defined, differently.`, {
        recovery: "Remove it first, or choose another alias.",
      });
    }
    const subject =
      known ??
      (verb === "add"
        ? { family, alias, definition, origin: author, enabled: true, trusted: author === "client" }
        : undefined);
    if (!subject)
      return fail(404, "not-found", `${family.name} has no definition named ${alias}.`, {
        recovery: `${family.name} (list) gives them.`,
      });
    if (family.name === MEMBERS && author === "model" && subject.origin !== "model") {
      return fail(403, "model-scope", `${alias} is the user's definition, so only they can change it.`);
    }
    if (verb === "remove") return this.#remove(subject);
    const admitted = verb === "disable" ? undefined : admitStart(authority, subject);
    return admitted?.ok === false ? admitted : this.#switch(subject, verb !== "disable", !known, signal);
  }

  async #switch(subject: Defined, enabled: boolean, isNew: boolean, signal?: AbortSignal): Promise<Result<unknown>> {
    const attached = enabled ? await this.attach(subject, true) : undefined;
    if (signal?.aborted) return fail(499, "killed", "It was stopped, so nothing was changed.");
    // A new definition that cannot be prepared is not kept, unless all it lacks is authorization.
    if (attached && !attached.ok && isNew && attached.problem.status !== 401) return attached;
    const { family, alias, origin, definition } = subject;
    const own = origin === "model" || origin === "client";
    this.#host.record({
      type: "defined",
      family: family.name,
      alias,
      enabled,
      author: own ? origin : "client",
      definition: own ? definition : undefined,
    });
    return ok(await this.#describe({ ...subject, enabled }));
  }

  #remove({ family, alias, origin }: Defined): Result<unknown> {
    if (origin === "operator" || origin === "found") {
      return fail(403, "not-removable", `${alias} was not added here, so it cannot be removed.`, {
        recovery: "Disable it instead.",
      });
    }
    this.#host.record({ type: "forgotten", family: family.name, alias });
    return ok({ alias, state: "removed" });
  }

  /** The definition itself is left out, since it may hold a secret. */
  async #describe(defined: Defined, authority?: Authority): Promise<object> {
    const { alias, origin, enabled } = defined;
    if (enabled && authority && !mayAttach(authority, defined)) return { alias, origin, state: "denied" };
    const attached = enabled ? await this.attach(defined) : undefined;
    if (!attached) return { alias, origin, state: "disabled" };
    if (!attached.ok)
      return {
        alias,
        origin,
        state: attached.problem.status === 401 ? "authorization-required" : "unavailable",
        problem: attached.problem,
      };
    return {
      alias,
      origin,
      state: "active",
      summary: attached.value.document?.summary ?? attached.value.executors?.[0]?.summary,
    };
  }
}
