import { resolve } from "node:path";
import { expect, test, vi } from "vitest";
import { user } from "../support/cli.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout } from "../support/scratch.ts";

const ROOM = resolve("examples/rooms/review.json");

test("a room that is killed in its second turn resumes there, and prints its answer", async () => {
  const replies = ["Back off.", { fault: "hang" } as const, "Sound.\n3. chair", '{"say":"Agreed.","accept":1}'];
  const server = await modelServer({ replies });
  const { start, fenceline } = user(checkout({ "a.txt": "a\n" }));
  const flags = ["--base-url", server.url, "--model", "m", "--set", "leaseMs=300"];
  const killed = start(["room", "run", ROOM, "How to retry?", ...flags]);
  await vi.waitFor(() => expect(server.requests).toHaveLength(2), 20_000);
  killed.child.kill("SIGKILL");
  await killed.exited;

  const { code, stdout, stderr } = await fenceline(["room", "resume", ...flags]);
  expect([code, stdout, server.requests.length]).toEqual([0, "Back off.\n", 4]);
  expect(server.requests[2].user).toBe(server.requests[1].user);
  expect(stderr).toContain("2. reviewer\n  | Sound.\n  | 3. chair\n");
  expect(stderr).toContain("3. chair accepts turn 1\n  | Agreed.\n");
});
