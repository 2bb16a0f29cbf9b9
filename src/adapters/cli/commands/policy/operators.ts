import { existsSync } from "node:fs";
import { FencelineError, type Operator } from "../../../../core/api.ts";
import { confirm, keyPath, policyCommand } from "./desk.ts";
import { createKey, newPassphrase } from "./keys.ts";
import { among, textOf } from "./values.ts";

/** Whether the key is an operator's afterwards. Only the first can enrol itself. */
async function enrolled(operator: Operator): Promise<boolean> {
  try {
    await operator.enrol();
    return true;
  } catch (error) {
    const code = error instanceof FencelineError ? error.problem.code : undefined;
    if (code === "activation/state-conflict") return true;
    if (code === "activation/operator-binding-missing") return false;
    throw error;
  }
}

export const init = policyCommand(async (desk, { ownFlags }) => {
  const file = keyPath(ownFlags);
  const created = !existsSync(file);
  const signer = created ? await createKey(file, await newPassphrase()) : await desk.signer();
  const [{ key }, isOperator] = [signer, await enrolled(desk.policy.operator(signer))];
  const lines = [
    created
      ? `Made a key in ${file}. Keep a copy: a lost key or passphrase cannot be recovered.`
      : `Kept the key in ${file}.`,
    `Its public half is ${key}`,
    isOperator
      ? "You are an operator of this database."
      : `You are not an operator of this database. One who is can add you: fenceline policy trust --operator ${key}`,
  ];
  return { json: { key, file, created, operator: isOperator }, text: lines.join("\n") };
});

export const trust = policyCommand(async (desk, { ownFlags, words: [key = ""] }) => {
  const operator = await desk.operator();
  await (ownFlags.operator ? operator.enrol(key) : operator.trust(key));
  return {
    json: { key, role: ownFlags.operator ? "operator" : "author" },
    text: ownFlags.operator ? `${key} is now an operator.` : `Packages that ${key} has signed can now be installed.`,
  };
});

const SAFE_MODES = {
  on: [
    "enter",
    "Safe mode is on: no package is asked, and damaged records are set aside. Limits and guards still hold.",
  ],
  off: ["exit", "Safe mode is off."],
  reset: [
    "reset",
    "Every activation and declaration is revoked, and safe mode is off. Keys and installed packages remain.",
  ],
} as const;

export const safeMode = policyCommand(async (desk, { ownFlags, words: [word = "on"] }) => {
  const mode = among(["on", "off", "reset"], word, "`policy safe-mode`");
  const [[action, text], operator] = [SAFE_MODES[mode], await desk.operator()];
  if (mode === "reset") await confirm("Revoke all policy, limits and guards included?", ownFlags);
  await operator.safeMode(action, textOf(ownFlags, "reason"));
  return { json: { action, safeMode: mode === "on" }, text };
});
