import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { createKey } from "../../src/adapters/cli/commands/policy/keys.ts";
import { user } from "../support/cli.ts";
import { testEngine } from "../support/harness.ts";
import { rule, table } from "../support/policy.ts";
import { checkout, type Tree } from "../support/scratch.ts";

export const PASSPHRASE = "correct horse żółw";
export const SIGNING = { FENCELINE_OPERATOR_PASSPHRASE: PASSPHRASE };
export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
export const example = (name = "") => join(REPOSITORY, "examples/policy", name);

export const children = (most: number) =>
  table("shape-fanout", rule({ kind: "narrow", limits: { "max-children": most } }));

/** Gives a home a key that is quick to unlock, and enrols it. The engine is another instance on the home's database. */
export async function enrolledAt(home: string) {
  const signer = await createKey(join(home, ".config/fenceline/operator.key"), PASSPHRASE, 4);
  const engine = await testEngine({ storage: join(home, ".local/share/fenceline/fenceline.db") });
  const policy = await engine.policy();
  const operator = policy.operator(signer);
  await operator.enrol();
  return { signer, engine, policy, operator };
}

/** An operator at the command line, in a checkout of `tree`. */
export async function operatorIn(tree: Tree = { "a.txt": "a\n" }) {
  const root = checkout(tree);
  const who = user(root);
  /** A string is split at its spaces. */
  const attempt = (line: string | string[], env: object = SIGNING) =>
    who.fenceline(["policy", ...(typeof line === "string" ? line.split(" ") : line)], { env });
  async function must(line: string | string[], env?: object) {
    const { code, stdout, stderr } = await attempt(line, env);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return stdout;
  }
  const json = async (line: string, env?: object) => JSON.parse(await must(`${line} --json`, env));
  return { root, ...who, ...(await enrolledAt(who.home)), attempt, must, json };
}
