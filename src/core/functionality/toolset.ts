import { type Authority, admit, type Demand, operatorsPart } from "../authority/policy.ts";
import { GENERATED } from "../checkout/instructions.ts";
import { done, fail, type Result } from "../contracts/result.ts";
import type { Connector } from "../ports/connector.ts";
import type { Executor } from "../ports/executor.ts";
import type { Attachment } from "../ports/family.ts";
import { oneLine } from "../text/characters.ts";
import type { Wanted } from "./attachments.ts";

/** What a worker can use during one turn. */
export interface Toolset {
  /** Denied ones too, so that using one gets a refusal and is not mistaken for an example. */
  executors: ReadonlyMap<string, Executor>;
  /** Of the executors that are not an attached server's. */
  implementations: ReadonlyMap<string, string>;
  connectors: readonly Connector[];
  /** By path in the worker's space. Only what its authority allows. */
  documents: ReadonlyMap<string, string>;
}

/** Something that gives a worker tools, and the folder that its documents are listed in. */
export interface Source extends Pick<Attachment, "executors" | "connectors" | "document"> {
  folder?: string;
  alias?: string;
}

export const executionOf = ({ name, traits }: Executor, tool?: string): Demand => ({
  operation: "EXEC",
  access: traits?.includes("interaction") ? "interact" : "execute",
  runtime: name,
  tool,
  traits: traits?.length ? [...traits] : undefined,
});

export const accessTo = ({
  schemes,
  runtime,
  traits,
}: Connector): Pick<Demand, "scheme" | "runtime" | "traits" | "remote"> => ({
  remote: true,
  scheme: schemes[0],
  runtime,
  traits: traits?.length ? [...traits] : undefined,
});

export const mayUse = (authority: Authority, executor: Executor): boolean =>
  (executor.tools?.length ? executor.tools : [undefined]).some(
    (tool) => admit(authority, executionOf(executor, tool)).ok,
  );

/** `origin` is `operator` for one from the settings. */
type Defined = Wanted & { origin: string };

const WEB = ["web"];

export const FILE_READ: Demand = { operation: "READ", access: "observe", scheme: "file" };

/** A server's tools are not known until it has started, but only those that a policy names can fare differently. */
function admitSomeTool(authority: Authority, runtime: string): Result<void> {
  const call = (tool?: string): Result<void> =>
    admit(authority, { operation: "EXEC", access: "execute", runtime, tool, traits: WEB });
  const named = Object.values(authority).flatMap(({ only = [] }) => only.map(({ tool }) => tool));
  return named.map(call).find(({ ok }) => ok) ?? call();
}

/** To the operator's policy, starting a server is running a command, unless the engine's own settings define it. */
export const admitStart = (authority: Authority, { family, alias, origin }: Defined): Result<void> =>
  family.schemeOf && family.folder === "tools" && origin !== "operator"
    ? admitSomeTool(operatorsPart(authority), alias)
    : done;

/** Whether policy leaves any use for a definition. If not, nothing is started or reached for it. */
export function mayAttach(authority: Authority, defined: Defined): boolean {
  const { family, alias, definition, trusted } = defined;
  if (!family.schemeOf) return true;
  if (!admitStart(authority, defined).ok) return false;
  const runtime = family.folder === "tools" ? alias : undefined;
  const may = (demand: Demand): boolean => admit(authority, { ...demand, runtime, traits: WEB }).ok;
  if (runtime && admitSomeTool(authority, runtime).ok) return true;
  // Starting such a server is itself running a command that a model could have chosen.
  if (runtime && (!trusted || family.runsProjectCode?.(definition))) return false;
  const scheme = family.schemeOf(alias);
  return may({ operation: "READ", access: "observe", scheme }) || may({ operation: "SEND", access: "mutate", scheme });
}

/** Stands for a server that was not started, so that using it is refused by policy like any other executor. */
export const unstarted = (name: string): Executor => ({
  name,
  summary: name,
  traits: WEB,
  document: () => "",
  prepare: async () => fail(409, "not-started", `${name} will be started before the next turn.`),
});

export const mayRead = (authority: Authority, connector: Connector): boolean =>
  admit(authority, { operation: "READ", access: "observe", ...accessTo(connector) }).ok;

function documentsOf(
  { folder, alias = "", executors = [], connectors = [], document }: Source,
  authority: Authority,
): [string, string][] {
  if (!folder) return [];
  const page = (name: string, summary: string, text: string): [string, string] => [
    `${GENERATED}${folder}/${name}.md`,
    `# ${oneLine(summary)}\n\n${text}\n`,
  ];
  const pages = executors
    .filter((executor) => mayUse(authority, executor))
    .map((executor) =>
      page(
        executor.name,
        executor.summary,
        executor.document((tool) => admit(authority, executionOf(executor, tool)).ok),
      ),
    );
  const isReachable = connectors.every((connector) => mayRead(authority, connector));
  return document && isReachable ? [...pages, page(alias, document.summary, document.text)] : pages;
}

export const toolsetOf = (
  sources: readonly Source[],
  authority: Authority,
  implementations: Toolset["implementations"],
): Toolset => ({
  implementations,
  executors: new Map(
    sources.flatMap(({ executors = [] }) => executors.map((executor) => [executor.name, executor] as const)),
  ),
  connectors: sources.flatMap(({ connectors = [] }) => connectors),
  documents: new Map(sources.flatMap((source) => documentsOf(source, authority))),
});

export const NO_TOOLS: Toolset = {
  executors: new Map(),
  implementations: new Map(),
  connectors: [],
  documents: new Map(),
};
