// What host tools and MCP tools have in common: JSON in, one text out.
import * as v from "valibot";
import { type Failure, fail, messageOf, ok, type Result } from "../../core/contracts/result.ts";
import type { Call, Launcher, StreamIo } from "../../core/ports/executor.ts";
import { readOptions } from "../exec/call.ts";
import { inBrief } from "./guard.ts";

const RESULTS = "results";
const FAULTS_SHOWN = 8;
const NoOptions = v.strictObject({});

/** A call's input, and its one spelling for a reviewer: a key that was written twice shows only the value that counts. */
export function readInput(name: string, { body, options }: Call): Result<{ value: unknown; json: string }> {
  const plain = readOptions(name, NoOptions, options, "Put the input in the body, as JSON.");
  if (!plain.ok) return plain;
  try {
    const value: unknown = JSON.parse(body.trim() || "{}");
    return ok({ value, json: JSON.stringify(value) });
  } catch (error) {
    return fail(400, "bad-input", `The body of ${name} cannot be read as JSON: ${inBrief(messageOf(error))}`, {
      recovery: "Write one JSON value as the body, with double quotes and no comments.",
    });
  }
}

export interface Fault {
  /** Keys joined by dots; empty for the input as a whole. */
  place: string;
  message: string;
}

export function misfit(name: string, executor: string, faults: readonly Fault[]): Failure {
  const shown = faults.slice(0, FAULTS_SHOWN).map(({ place, message }) => (place ? `${place}: ${message}` : message));
  return fail(400, "bad-input", `The input does not fit ${name}: ${inBrief(shown.join("; "))}`, {
    recovery: `Its schema is in worker://~/_plurnk/tools/${executor}.md.`,
  });
}

/** `work` never rejects. What it has written stays readable if it then fails. */
export const resultsLauncher = (
  work: (write: (text: string) => void, io: StreamIo) => Promise<Result<unknown>>,
): Launcher => ({
  channels: [RESULTS],
  async start(io) {
    const outcome = work((text) => text && io.write(RESULTS, text), io);
    return ok({ ended: outcome.then((result) => (result.ok ? {} : { problem: result.problem })) });
  },
});
