import * as v from "valibot";
import { LONGEST_TIMER_MS } from "../tools/guard.ts";

const Text = v.pipe(v.string(), v.excludes("\0"));
const Word = v.pipe(Text, v.nonEmpty());

/** Hand-written files give ports and switches unquoted. */
const Value = v.pipe(v.union([Text, v.number(), v.boolean()]), v.transform(String));

const Milliseconds = v.pipe(v.number(), v.minValue(1), v.maxValue(LONGEST_TIMER_MS));

// Not strict: editors write `type` and keys of their own. Those are dropped, `autoApprove` and its kin among them.
const Entry = v.object({
  command: v.optional(Word),
  args: v.optional(v.array(Value)),
  env: v.optional(v.record(v.pipe(Word, v.excludes("=")), Value)),
  cwd: v.optional(Word),

  url: v.optional(Word),
  serverUrl: v.optional(Word),
  httpUrl: v.optional(Word),
  headers: v.optional(v.record(Word, Value)),

  /** Only these tools are offered. */
  tools: v.optional(v.array(Word)),
  /** These run unreviewed, unless a model wrote the definition. */
  read: v.optional(v.array(Word)),
  /** How long a call may go with neither an answer nor word of progress. */
  timeoutMs: v.optional(Milliseconds),
  startTimeoutMs: v.optional(Milliseconds),
});

/** One entry of the usual `mcpServers` JSON. */
export const McpDefinition = v.pipe(
  Entry,
  v.transform(({ serverUrl, httpUrl, ...entry }) => {
    const url = entry.url ?? serverUrl ?? httpUrl;
    return url === undefined ? entry : { ...entry, url };
  }),
  v.forward(
    v.check(({ command, url }) => (command === undefined) !== (url === undefined), "Give either a command or a url."),
    ["command"],
  ),
);
export type McpDefinition = v.InferOutput<typeof McpDefinition>;

export const PROJECT_FILE = ".mcp.json";

/** Whether its `cwd`, a relative command or a `./` argument leads into the project. */
export const pointsAtProject = ({ command, args = [], cwd }: McpDefinition): boolean =>
  cwd !== undefined ||
  Boolean(command?.includes("/") && !command.startsWith("/")) ||
  args.some((word) => /(^|=)\.\.?(\/|$)/.test(word));
