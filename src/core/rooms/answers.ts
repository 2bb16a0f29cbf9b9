import * as v from "valibot";
import { fail, type Result } from "../contracts/result.ts";
import { readOutput } from "../workspace/output.ts";

export const WANTS = ["remark", "bid", "verdict"] as const;
export type Wants = (typeof WANTS)[number];

const about = <T extends v.GenericSchema>(schema: T, text: string) => v.pipe(schema, v.description(text));

/** What a participant says that a task would cost, and how sure it is of doing it well. */
export const Bid = v.object({
  price: about(v.pipe(v.number(), v.minValue(0), v.maxValue(1_000_000)), "What you expect the task to cost, in USD"),
  confidence: about(v.pipe(v.number(), v.minValue(0), v.maxValue(1)), "How likely you are to do it well"),
});
export type Bid = v.InferOutput<typeof Bid>;

export const Verdict = v.object({
  say: about(v.string(), "Your reasons, or what the next round must settle"),
  accept: about(v.nullable(v.number()), "The number of the turn that is the room's answer, or null if none is yet"),
});
export type Verdict = v.InferOutput<typeof Verdict>;

/** The schema that each kind of answer is held to. A remark is free text. */
export const FORMS: Record<Wants, v.GenericSchema | undefined> = { remark: undefined, bid: Bid, verdict: Verdict };

/** A passage here has been held to its form already. A peer's has only its word for it. */
export async function readAnswer<T>(
  content: string,
  form: v.GenericSchema<unknown, T>,
  speaker: string,
): Promise<Result<T>> {
  const read = await readOutput(content, form);
  return read.ok
    ? read
    : fail(422, "invalid-output", `The answer of ${speaker} is not of the form that was asked for.`);
}
