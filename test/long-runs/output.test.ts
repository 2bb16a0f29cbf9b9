import * as v from "valibot";
import { expect, test } from "vitest";
import { answer, op, type Scripted } from "../support/harness.ts";
import { kindOf, play, sectionOf } from "./support.ts";

const Report = v.object({
  port: v.pipe(v.string(), v.transform(Number)),
  files: v.array(v.object({ path: v.string() })),
});
const GOOD = '{"port": "80", "files": []}';
const withSchema = (output, script: Scripted[], settings = {}) => play({}, script, { run: { output }, settings });

/** A Standard Schema from no library: it checks asynchronously, and may or may not describe itself. */
const handMade = (more = {}) => ({
  "~standard": {
    version: 1,
    vendor: "test",
    validate: async (value: unknown) =>
      value === null || value === 0 ? { value } : { issues: [{ message: "Wanted nothing.", path: [{ key: "a" }, 0] }] },
    ...more,
  },
});

test("the model is shown the schema of its input, and the caller gets its output", async () => {
  const { result, packets } = await withSchema(Report, [answer(GOOD)]);
  expect(result).toMatchObject({ status: 200, content: GOOD, output: { port: 80, files: [] } });
  const schema = JSON.parse(sectionOf(packets[0], "Prompts")?.split("\n").at(-1) as string);
  expect(schema).toMatchObject({ properties: { port: { type: "string" } }, required: ["port", "files"] });
});

test.each([
  ["in a code fence", answer(`\`\`\`json\n${GOOD}\n\`\`\``)],
  ["in a fence, with CRLF", answer(`\`\`\`json\r\n${GOOD}\r\n\`\`\``)],
  ["as a reply before an empty KILL", op("SEND", GOOD) + op("KILL")],
])("an answer %s is read", async (_name, emission) => {
  expect((await withSchema(Report, [emission])).result.output).toEqual({ port: 80, files: [] });
});

test("an answer that does not fit is sent back with each fault and its place", async () => {
  const script = [answer("The port is 80."), answer('{"port": 80, "files": [{}]}'), answer(GOOD)];
  const { result, packets } = await withSchema(Report, script);
  expect(result.output).toEqual({ port: 80, files: [] });
  expect(packets[1]).toContain("it is not JSON");
  expect(packets[2]).toMatch(/port: Invalid type.*; files\.0\.path: /);
});

test("after outputAttempts the loop ends at 422, with the last answer and no output", async () => {
  const { result } = await withSchema(Report, [answer("[1]"), answer("[2]"), answer(GOOD)], { outputAttempts: 2 });
  expect([result.status, kindOf(result.problem), result.content]).toEqual([422, "invalid-output", "[2]"]);
  expect(result).not.toHaveProperty("output");
});

test.each([null, 0])("any Standard Schema will do, and its output may be %j", async (value) => {
  const { result, packets } = await withSchema(handMade(), [answer("1"), answer(`${value}`)]);
  expect([result.status, result.output]).toEqual([200, value]);
  expect(packets[0]).toContain("must be one JSON value and nothing else.");
  expect(packets[1]).toContain("a.0: Wanted nothing.");
});

test("a schema that can describe itself is asked to", async () => {
  const { packets } = await withSchema(handMade({ jsonSchema: { input: () => ({ type: "null" }) } }), [answer("null")]);
  expect(packets[0]).toContain('{"type":"null"}');
});

test("something that is not a schema is refused before any request", async () => {
  const { result, packets } = await withSchema({ type: "object" }, [answer("{}")]);
  expect([result.status, result.problem?.detail, packets]).toEqual([
    400,
    expect.stringContaining("Standard Schema"),
    [],
  ]);
});

test("resuming needs the schema again, and the next loop has none", async () => {
  const problem = { type: "test", title: "Quota", status: 402, detail: "No credit." };
  const { workspace, model } = await withSchema(Report, [
    { failure: { kind: "quota", problem } },
    answer(GOOD),
    answer(),
  ]);
  expect((await workspace.resume().result).status).toBe(409);
  expect((await workspace.resume({ output: Report }).result).output?.port).toBe(80);
  expect((await workspace.run("Thanks.").result).content).toBe("done");
  expect(model.packets[2].user).not.toContain("JSON Schema");
});
