import { resolve } from "node:path";
import { expect, test, vi } from "vitest";
import { user } from "../support/cli.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout } from "../support/scratch.ts";

const FLOW = resolve("examples/flows/draft-critique-revise.json");

test("a flow that is killed in its second passage resumes there, and prints its product", async () => {
  const server = await modelServer({ replies: ["DRAFT", { fault: "hang" }, "CRITIQUE", "FINAL"] });
  const { start, fenceline } = user(checkout({ "a.txt": "a\n" }));
  const flags = ["--base-url", server.url, "--model", "m", "--set", "leaseMs=300"];
  const first = start(["flow", "run", FLOW, "Say it.", ...flags]);
  await vi.waitFor(() => expect(server.requests).toHaveLength(2), 20_000);
  first.child.kill("SIGKILL");
  await first.exited;

  const { code, stdout, stderr } = await fenceline(["flow", "resume", ...flags]);
  expect([code, stdout, server.requests.length]).toEqual([0, "FINAL\n", 4]);
  expect(server.requests[3].user).toContain("The draft:\nDRAFT\n\nThe critique:\nCRITIQUE");
  expect(stderr).toContain("from draft#1, critique#1");
});

test("a flow file as Windows saves it is read, and its fault is placed", async () => {
  const flow = { schema: "json-e-flow.v1", "flow/id": "a", steps: [{ "step/kind": "finish", product: "draft" }] };
  const root = checkout({ "flow.json": `\uFEFF${JSON.stringify(flow, null, 2).replaceAll("\n", "\r\n")}` });
  const { code, stderr } = await user(root).fenceline(["flow", "run", "flow.json", "Say it."]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("steps.0.product names draft")]);
});
