import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { LAUNCH_IN_PROJECT, user } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

const SCRIPT = fileURLToPath(new URL("on-small-disk.mjs", import.meta.url));
const PRIVATELY = ["--map-root-user", "--mount"];
const canMount = spawnSync("unshare", [...PRIVATELY, "mount", "-t", "tmpfs", "small", "/mnt"]).status === 0;

describe.skipIf(!canMount)("on a disk of its own (needs unshare, and the right to mount)", () => {
  test.each([
    ["a full disk under the database", 507, /disk that holds the database .* is full/],
    ["a full disk under the checkout", 507, /a\.txt: the disk is full/],
    ["a read-only checkout", 403, /a\.txt: the file system is read-only/],
  ])("%s is named, loses nothing, and can be mended", async (scene, status, detail) => {
    const command = ["unshare", ...PRIVATELY, ...LAUNCH_IN_PROJECT, SCRIPT];
    const { stdout, stderr, code } = await user(process.cwd()).fenceline([scene, scratch()], { command });
    expect([code, stderr]).toEqual([0, ""]);

    const { during, after, committed, kept, opening } = JSON.parse(stdout);
    expect(during).toMatchObject({
      problem: { status, detail: expect.stringMatching(detail), recovery: expect.any(String) },
      text: "one\ntwo\n",
      files: [".git", "a.txt"],
    });
    expect(after).toEqual({ status: 200, text: "one\ntwo\nthree\n" });
    expect(kept).toEqual(committed);
    expect(opening).toMatchObject({ status, detail: expect.stringContaining("copy.db") });
  });
});
