import { type Authority, admit, type Demand } from "../authority/policy.ts";
import { GENERATED } from "../checkout/instructions.ts";
import type { Connector } from "../ports/connector.ts";
import type { Executor } from "../ports/executor.ts";
import type { Attachment } from "../ports/family.ts";
import { oneLine } from "../text/characters.ts";

/** What a worker can use during one turn. */
export interface Toolset {
  /** Denied ones too, so that using one gets a refusal and is not mistaken for an example. */
  executors: ReadonlyMap<string, Executor>;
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

export const accessTo = ({ schemes, traits }: Connector): Pick<Demand, "scheme" | "traits"> => ({
  scheme: schemes[0],
  traits: traits?.length ? [...traits] : undefined,
});

export const mayUse = (authority: Authority, executor: Executor): boolean =>
  (executor.tools?.length ? executor.tools : [undefined]).some(
    (tool) => admit(authority, executionOf(executor, tool)).ok,
  );

/** For a server whose tools are not known until it has been started. Only tools that a policy names can differ. */
export function mayStart(authority: Authority, runtime: string): boolean {
  const named = Object.values(authority).flatMap(({ only = [] }) => only.map(({ tool }) => tool));
  return [undefined, ...named].some(
    (tool) => admit(authority, { operation: "EXEC", access: "execute", runtime, tool, traits: ["web"] }).ok,
  );
}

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

export const toolsetOf = (sources: readonly Source[], authority: Authority): Toolset => ({
  executors: new Map(
    sources.flatMap(({ executors = [] }) => executors.map((executor) => [executor.name, executor] as const)),
  ),
  connectors: sources.flatMap(({ connectors = [] }) => connectors),
  documents: new Map(sources.flatMap((source) => documentsOf(source, authority))),
});

export const NO_TOOLS: Toolset = { executors: new Map(), connectors: [], documents: new Map() };
