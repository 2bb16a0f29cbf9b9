import type { Authority } from "../authority/policy.ts";
import type { Checkout } from "../checkout/checkout.ts";
import type { Problem } from "../contracts/result.ts";
import type { Family } from "../ports/family.ts";
import type { Kit } from "../ports/host.ts";
import { schemeOf } from "../streams/address.ts";
import { type Author, type DefinitionHost, Definitions } from "./definitions.ts";
import { implementationsIn } from "./implementations.ts";
import { managerOf } from "./manager.ts";
import { MEMBERS, membersFamily } from "./members.ts";
import { QUESTION, questionExecutor } from "./question.ts";
import { mayAttach, type Source, type Toolset, toolsetOf, unstarted } from "./toolset.ts";

const ENGINE_NAMES = [
  "file",
  "worker",
  "log",
  "prompt",
  "ops",
  "reasoning",
  "error",
  "attempt",
  "skill",
  "a2a",
  QUESTION,
  MEMBERS,
];
const OPERATIONS = /^(NOTE|FIND|READ|EDIT|COPY|MOVE|KILL|SEND|WAIT|WORK|FORK|BARE|OPEN|FOLD|LOOK|EXEC)$/;

/** Whether a name means something already, as an operation, an executor or a scheme. */
export function isReserved(name: string, { executors, tools, connectors, families }: Kit): boolean {
  const names = [...executors, ...tools, ...families].map((thing) => schemeOf(thing.name));
  return (
    OPERATIONS.test(name) ||
    [...ENGINE_NAMES, ...names, ...connectors.flatMap(({ schemes }) => schemes)].includes(schemeOf(name))
  );
}

export interface ToolsetTerms {
  authority: Authority;
  author: Author;
  canAsk: boolean;
}

/** All that one worker can use: what the host gives, and what its definitions attach. */
export class Functionality {
  readonly definitions: Definitions;
  readonly families: readonly Family[];
  readonly #kit: Kit;
  readonly #checkout: Checkout | undefined;
  readonly #host: Omit<DefinitionHost, "isTaken">;
  readonly #reported = new WeakSet<Problem>();
  readonly #built = new Map<Author, { terms: string; attached: object[]; toolset: Toolset }>();

  constructor(kit: Kit, checkout: Checkout | undefined, host: Omit<DefinitionHost, "isTaken">) {
    this.#kit = kit;
    this.#checkout = checkout;
    this.#host = host;
    this.families = checkout ? [membersFamily(checkout) as Family, ...kit.families] : kit.families;
    this.definitions = new Definitions({ ...host, isTaken: (name) => isReserved(name, kit) });
  }

  /** The same object for as long as nothing has changed. A definition that is broken is reported once, and left out until `retry`. */
  async toolset(
    terms: ToolsetTerms,
    retry: boolean,
    onBroken: (alias: string, cause: Problem) => void,
  ): Promise<Toolset> {
    const defined = await Promise.all(this.families.map((family) => this.definitions.of(family)));
    const enabled = defined.flat().filter((definition) => definition.enabled);
    const wanted = enabled.filter((definition) => mayAttach(terms.authority, definition));
    const denied = enabled.flatMap((one) =>
      one.family.folder === "tools" && !wanted.includes(one) ? [one.alias] : [],
    );
    const results = await Promise.all(wanted.map((definition) => this.definitions.attach(definition, retry)));
    this.#host.attachments.retain(this.#host.state.name, wanted);

    const [attached, sources] = [[] as object[], [] as Source[]];
    for (const [index, { alias, family }] of wanted.entries()) {
      const result = results[index];
      if (result?.ok) {
        // An attachment replaces its executors when its tools change.
        attached.push(result.value.executors ?? result.value);
        sources.push({ ...result.value, alias, folder: family.folder });
      } else if (result && !this.#reported.has(result.problem)) {
        this.#reported.add(result.problem);
        onBroken(alias, result.problem);
      }
    }
    const [built, key] = [this.#built.get(terms.author), JSON.stringify([terms, denied])];
    const isSame =
      built?.terms === key &&
      built.attached.length === attached.length &&
      attached.every((one, index) => one === built.attached[index]);
    if (isSame) return built.toolset;
    const toolset = toolsetOf(
      [{ executors: denied.map(unstarted) }, ...this.#ownSources(terms), ...sources],
      terms.authority,
      implementationsIn(this.#kit),
    );
    this.#built.set(terms.author, { terms: key, attached, toolset });
    return toolset;
  }

  #ownSources({ authority, author, canAsk }: ToolsetTerms): Source[] {
    const { executors, tools, connectors } = this.#kit;
    const managers = this.families.map((family) =>
      managerOf(family, this.definitions, { authority, author, checkout: this.#checkout }),
    );
    const all = [...executors, questionExecutor(canAsk), ...managers];
    // The card teaches `sh`, and a question that nobody can answer is not worth teaching.
    const isListed = ({ name }: { name: string }): boolean => name !== "sh" && (name !== QUESTION || canAsk);
    return [
      { executors: all.filter((executor) => !isListed(executor)), connectors },
      { executors: all.filter(isListed), folder: "plurnk" },
      { executors: tools, folder: "tools" },
    ];
  }
}
