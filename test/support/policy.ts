import {
  type Engine,
  type EngineOptions,
  FencelineError,
  generateKeys,
  type PlanOptions,
  type PolicyFiles,
  signerOf,
} from "fenceline";
import { testEngine } from "./harness.ts";

export const newSigner = async () => signerOf(await generateKeys());

/** A predicate, from `field op value` with the value as JSON or plain text. */
export function when(text: string) {
  const [field, op, ...rest] = text.split(" ");
  const value = rest.join(" ");
  return { field, op, value: /^([\d["-]|true$|false$)/.test(value) ? JSON.parse(value) : value };
}

export const rule = (decision: object, ...predicates: string[]) => ({ "when/all": predicates.map(when), decision });

export const table = (hook: string, ...rules: object[]) =>
  JSON.stringify({ schema: "nse-policy-table.v1", "hook/id": hook, rules });

/** Enrols a first operator on an engine's database. */
export async function governing(engine: Engine) {
  const [policy, signer] = [await engine.policy(), await newSigner()];
  const operator = policy.operator(signer);
  await operator.enrol();
  const install = async (files: PolicyFiles, name = "test") =>
    policy.install(await policy.pack(files, signer, { name }));
  /** Packs, installs, plans and activates. */
  const activate = async (files: PolicyFiles, { name = "test", ...options }: PlanOptions & { name?: string } = {}) =>
    operator.activate(await policy.plan((await install(files, name)).digest, options));
  return { engine, policy, signer, operator, install, activate };
}

export const governed = async (options?: EngineOptions) => governing(await testEngine(options));

/** The Problem that a call is refused with. */
export const refusalOf = (call: Promise<unknown>) =>
  call.then(
    () => {
      throw new Error("It was not refused.");
    },
    (error) => {
      if (error instanceof FencelineError) return error.problem;
      throw error;
    },
  );
