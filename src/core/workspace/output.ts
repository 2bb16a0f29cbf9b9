import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { GenericSchema } from "valibot";
import { parseJson } from "../contracts/json.ts";
import { fail, messageOf, ok, type Result, refusal } from "../contracts/result.ts";

const ISSUES_SHOWN = 8;

/** A schema as JSON Schema, where its library can say. Without it a model learns the shape from its mistakes. */
export async function jsonSchemaOf(schema: StandardSchemaV1): Promise<string | undefined> {
  const standard: (StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props>) | undefined = schema["~standard"];
  if (typeof standard?.validate !== "function") {
    const recovery = "Pass a schema from a library such as Valibot, Zod or ArkType; plain JSON Schema is not one.";
    throw refusal(400, "bad-option", "`output` is not a Standard Schema.", recovery);
  }
  try {
    const described =
      standard.vendor === "valibot" && !standard.jsonSchema
        ? (await import("@valibot/to-json-schema")).toJsonSchema(schema as GenericSchema, {
            errorMode: "ignore",
            typeMode: "input",
          })
        : standard.jsonSchema?.input({ target: "draft-07" });
    return described && JSON.stringify({ ...described, $schema: undefined });
  } catch {
    return undefined;
  }
}

/** A JSON Schema, as the kind of schema that a run takes. */
export const standardSchemaOf = (schema: Record<string, unknown>): StandardSchemaV1 & StandardJSONSchemaV1 => ({
  "~standard": {
    version: 1,
    vendor: "fenceline",
    jsonSchema: { input: () => schema, output: () => schema },
    async validate(value) {
      const { Validator } = await import("@cfworker/json-schema");
      const fault = new Validator(structuredClone(schema), "2020-12").validate(value).errors.at(-1);
      return fault ? { issues: [{ message: `at ${fault.instanceLocation}: ${fault.error}` }] } : { value };
    },
  },
});

function describeIssue({ path = [], message }: StandardSchemaV1.Issue): string {
  const place = path.map((segment) => String(typeof segment === "object" ? segment.key : segment)).join(".");
  return place ? `${place}: ${message}` : message;
}

/** Reads an answer as a value of the schema. A code fence around the JSON is forgiven. */
export async function readOutput<Output>(
  answer: string,
  schema: StandardSchemaV1<unknown, Output>,
): Promise<Result<Output>> {
  const refuse = (cause: string): Result<never> =>
    fail(422, "invalid-output", `The answer does not fit the required form: ${cause}`, {
      recovery: "Send the KILL again, with only the corrected JSON as its body.",
    });
  const value = parseJson(answer.trim().replace(/^`{3,}\w*\s*\n(.*)\n`{3,}$/s, "$1"));
  if (value === undefined) return refuse("it is not JSON.");
  try {
    const checked = await schema["~standard"].validate(value);
    return checked.issues
      ? refuse(checked.issues.slice(0, ISSUES_SHOWN).map(describeIssue).join("; "))
      : ok(checked.value);
  } catch (error) {
    return refuse(messageOf(error));
  }
}
