import type { QuestionEvent } from "../../core/api.ts";
import { isRecord, parseJson } from "../../core/contracts/json.ts";
import { FencelineError, isKind } from "../../core/contracts/result.ts";

export type Schema = Record<string, unknown>;

/** One thing that a question asks for. A question that wants a single value has one field, with no name. */
export interface Field {
  name: string;
  schema: Schema;
  isRequired: boolean;
}

export interface Respondent {
  /** The values by field name. Undefined if nobody is there any more. */
  collect(fields: Field[]): Promise<Map<string, unknown> | "declined" | undefined>;
  complain(message: string): void;
}

/** Text is taken as it is typed, unless it is JSON and something other than a string is wanted. */
export const valueFrom = (typed: string, { type }: Schema): unknown =>
  type === "string" ? typed : (parseJson(typed) ?? typed);

/** Asks until the engine takes the answer. Returns false if the question was left open. */
export async function fillIn(question: QuestionEvent, { collect, complain }: Respondent): Promise<boolean> {
  const { properties, required } = question.responseSchema;
  const fields: Field[] = isRecord(properties)
    ? Object.entries(properties).map(([name, schema]) => ({
        name,
        schema: isRecord(schema) ? schema : {},
        isRequired: Array.isArray(required) && required.includes(name),
      }))
    : [{ name: "", schema: question.responseSchema, isRequired: true }];
  for (;;) {
    const values = await collect(fields);
    if (!values) return false;
    try {
      if (values === "declined") await question.cancel();
      else await question.answer(isRecord(properties) ? Object.fromEntries(values) : values.get(""));
      return true;
    } catch (error) {
      if (!(error instanceof FencelineError && isKind(error.problem, "bad-answer"))) return true;
      complain(error.message);
    }
  }
}
