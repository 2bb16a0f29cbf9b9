import type { StandardSchemaV1 } from "@standard-schema/spec";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Executor } from "../../core/ports/executor.ts";
import { jsonSchemaOf } from "../../core/workspace/output.ts";
import { type Fault, misfit, readInput, resultsLauncher } from "./calls.ts";
import { badDefinition, checkDefinitions } from "./checks.ts";
import type { Tool } from "./define.ts";
import { guarded, inBrief } from "./guard.ts";
import { resultText } from "./results.ts";

type Perform = (input: unknown, signal: AbortSignal) => Promise<Result<string>>;

const SUMMARY_LENGTH = 120;

export const summaryOf = (description: string): string =>
  inBrief(description.trim().split("\n", 1).join(), SUMMARY_LENGTH);

function documentOf(name: string, description: string, schema: string | undefined): string {
  const isAllInSummary = summaryOf(description) === description.trim();
  return [
    isAllInSummary ? undefined : description.trim(),
    `The body is the input, as JSON. The result arrives in a later turn.`,
    `\`\`\`${name}\n{…}\n\`\`\``,
    schema && `Input schema: ${schema}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

const faultOf = ({ path = [], message }: StandardSchemaV1.Issue): Fault => ({
  place: Array.from(path, (step) => String(typeof step === "object" ? step.key : step)).join("."),
  message,
});

async function executorOf(name: string, tool: Tool, perform: Perform): Promise<Executor> {
  const { description, input, effect = "host", traits, timeoutMs } = tool;
  const document = documentOf(name, description, await jsonSchemaOf(input));
  return {
    name,
    summary: summaryOf(description),
    takesJson: true,
    traits,
    document: () => document,
    async prepare(call) {
      if (call.target)
        return fail(400, "bad-target", `${name} takes no target.`, { recovery: "Put the input in the body, as JSON." });
      const given = readInput(name, call);
      if (!given.ok) return given;
      // A schema is the host's code too, and nothing can stop it here but a time limit.
      const limits = { timeoutMs: timeoutMs === -1 ? undefined : timeoutMs };
      const checked = await guarded(`The schema of ${name}`, limits, () =>
        input["~standard"].validate(given.value.value),
      );
      if (!checked.ok) return checked;
      if (checked.value.issues) return misfit(name, name, checked.value.issues.map(faultOf));

      const { value } = checked.value;
      const launcher = resultsLauncher(async (write, { signal }) => {
        const ran = await guarded(name, { timeoutMs, signal }, (signal) => perform(value, signal));
        const text = ran.ok ? ran.value : ran;
        if (text.ok) write(text.value);
        return text;
      });
      return ok({ ...launcher, effect, tool: name, command: `${name} ${given.value.json}` });
    },
  };
}

/** How a tool with a `worker` is run. */
export type InWorker = (name: string, worker: URL | string, timeoutMs?: number) => Promise<Result<Perform>>;

const noThreads: InWorker = async (name) =>
  fail(501, "no-threads", `The tool ${name} has a worker, and this runtime has no threads.`, {
    recovery: "Give it `run` instead.",
  });

/** Each tool as an executor of its own name. It is asynchronous because describing a schema may load a library. */
export async function toolExecutors(tools: Record<string, Tool>, inWorker = noThreads): Promise<Result<Executor[]>> {
  const checked = checkDefinitions("tool", tools);
  if (!checked.ok) return checked;

  async function performerOf(name: string, tool: Tool): Promise<Result<Perform>> {
    if ((tool.run === undefined) === (tool.worker === undefined))
      return badDefinition("tool", name, "needs either run or worker", "Give it exactly one of them.");
    if (tool.run) return ok(async (input, signal) => resultText(name, await tool.run(input, { signal })));
    return inWorker(name, tool.worker, tool.timeoutMs);
  }

  const executors: Executor[] = [];
  for (const [name, tool] of Object.entries(tools)) {
    const perform = await performerOf(name, tool);
    if (!perform.ok) return perform;
    executors.push(await executorOf(name, tool, perform.value));
  }
  return ok(executors);
}
