import { realpathSync, statSync } from "node:fs";
import type { Activated, ActivationPlan, Installed, PlanOptions, Term } from "../../../../core/api.ts";
import { IMPACTS } from "../../../../core/contracts/impact.ts";
import { parseJson } from "../../../../core/contracts/json.ts";
import { refusal, unwrap } from "../../../../core/contracts/result.ts";
import { fixed } from "../../../../core/decisions/bounds.ts";
import { schemaOf } from "../../../../core/decisions/documents.ts";
import { digestOf } from "../../../../core/decisions/identity.ts";
import { refuse } from "../../../../core/decisions/refusals.ts";
import { TABLE } from "../../../../core/decisions/table.ts";
import type { Container } from "../../../../core/policy/packages/manifest.ts";
import { describe } from "../../../../core/policy/packages/pack.ts";
import { attempt } from "../../../system/errors.ts";
import { system } from "../../../system/index.ts";
import { type FlagValues, misuse } from "../../flags.ts";
import { canAsk, print, quote, say, visible } from "../../terminal.ts";
import { confirm, type Desk, type Done, policyCommand } from "./desk.ts";
import { nameOf, readFolder, readWithin, writeOver } from "./folder.ts";
import { importLoose, signLoose } from "./loose.ts";
import { planText } from "./plan-text.ts";
import { choiceOf, listOf, termOf, textOf, until } from "./values.ts";

const nameFor = (folder: string, flags: FlagValues): string => textOf(flags, "name") ?? nameOf(folder);

const isFolder = (path: string): boolean => attempt(() => statSync(path).isDirectory()) ?? false;

export const pack = policyCommand(async (desk, { ownFlags, words: [folder = ""] }) => {
  if (ownFlags.loose && ownFlags.out) throw misuse("--loose writes beside each file.", "Leave out --out.");
  if (ownFlags.loose) return signLoose(folder, nameFor(folder, ownFlags), desk);
  const text = await desk.policy.pack(readFolder(folder), await desk.signer(), { name: nameFor(folder, ownFlags) });
  const { manifest } = JSON.parse(text) as Container;
  const [name, digest] = [manifest["package/name"], digestOf(manifest, system)];
  const file = textOf(ownFlags, "out") ?? `${name}.package`;
  writeOver(file, text);
  return {
    json: { name, digest, file },
    text: `Wrote ${file} (${digest}).\nNext: fenceline policy install ${quote(file)}`,
  };
});

function installFile(path: string, { policy }: Desk): Promise<Installed> {
  if (isFolder(path)) throw misuse(`${path} is a folder.`, "Pack it first, or give it to `fenceline policy activate`.");
  const bytes = readWithin(attempt(() => realpathSync(path)) ?? path, 2 * fixed("packageBytes"), "package-install");
  const text = new TextDecoder().decode(bytes);
  if (schemaOf(parseJson(text)) === TABLE)
    throw misuse(`${path} is a table, not a package.`, "Name the folder that it is in.");
  return policy.install(text);
}

export const install = policyCommand(async (desk, { ownFlags, words: [path = ""] }) => {
  if (ownFlags.name && !ownFlags.loose) throw misuse("A package's name is signed with it.", "Leave out --name.");
  const installed = await (ownFlags.loose ? importLoose(path, nameFor(path, ownFlags), desk) : installFile(path, desk));
  const { name, digest } = installed;
  return {
    json: installed,
    text: `Installed ${name}. It does nothing yet.\nNext: fenceline policy activate ${digest}`,
  };
});

function planOptions(flags: FlagValues): PlanOptions {
  const producers = new Map<string, NonNullable<PlanOptions["producers"]>[string]>();
  for (const mode of ["advisory", "required"] as const) {
    for (const file of listOf(flags, mode) ?? []) {
      if (producers.get(file)?.mode === "advisory" && mode === "required")
        throw misuse(`${file} cannot be both advisory and required.`, "Give one of the two.");
      producers.set(file, { mode });
    }
  }
  for (const typed of listOf(flags, "priority") ?? []) {
    const [, file, priority] = /^(.+)=(-?\d{1,9})$/.exec(typed) ?? [];
    if (!file) throw misuse(`--priority ${typed} cannot be read.`, "Write it as --priority rules.json=10.");
    producers.set(file, { ...producers.get(file), priority: Number(priority) });
  }
  return { class: choiceOf(flags, "class", IMPACTS), producers: Object.fromEntries(producers) };
}

/** A folder whose very bytes are installed already is not signed again, so it keeps its author and needs no key. */
async function planFolder(
  folder: string,
  name: string,
  options: PlanOptions,
  { policy, signer }: Desk,
): Promise<ActivationPlan> {
  const files = readFolder(folder);
  const { manifest } = unwrap(describe(new Map(Object.entries(files)), { name, mode: "package" }, system));
  const digest = digestOf(manifest, system);
  const isReady = (await policy.inspect()).packages.some(({ ref, state }) => ref === digest && state === "ready");
  if (!isReady) await policy.install(await policy.pack(files, await signer(), { name }));
  return policy.plan(digest, options);
}

/** The plan for a folder or a package's file, which is installed on the way, or else for an installed name or digest. */
export async function planOf(subject: string, flags: FlagValues, desk: Desk): Promise<ActivationPlan> {
  const options = planOptions(flags);
  if (isFolder(subject)) return planFolder(subject, nameFor(subject, flags), options, desk);
  if (attempt(() => statSync(subject))) return desk.policy.plan((await installFile(subject, desk)).digest, options);
  if (/\/|\.package$/.test(subject))
    throw refusal(404, "unreadable-file", `There is no folder or file ${subject}.`, "Check the path.");
  return desk.policy.plan(subject, options);
}

export const plan = policyCommand(async (desk, { ownFlags, words: [subject = ""] }) => {
  const planned = await planOf(subject, ownFlags, desk);
  return { json: planned, text: planText(planned) };
});

const activated = (name: string, { ref, generation }: Activated, term: Term, more: object = {}): Done => ({
  json: { name, ref, generation, expiresAt: term.expiresAt, ...more },
  text: `${name} is active as generation ${generation}${until(term)}.`,
});

export const activate = policyCommand(async (desk, { flags, ownFlags, words: [subject = ""] }) => {
  const [term, agreed] = [termOf(ownFlags), textOf(ownFlags, "plan")];
  const planned = await planOf(subject, ownFlags, desk);
  if (agreed !== undefined && agreed !== planned["plan/digest"]) {
    const recovery = "Look at `fenceline policy plan` again, and give both commands the same flags.";
    unwrap(
      refuse("activation/plan-stale", "That is no longer the plan.", { boundary: "package-activation", recovery }),
    );
  }
  // Whoever is asked must see it, wherever stdout goes.
  if (canAsk()) say(visible(planText(planned)));
  else if (!flags.json) print(visible(planText(planned)));
  if (agreed === undefined) await confirm(`Activate ${planned["package/name"]}${until(term)}?`, ownFlags);
  return activated(planned["package/name"], await (await desk.operator()).activate(planned, term), term, {
    plan: planned,
  });
});

export const rollback = policyCommand(async (desk, { ownFlags, words: [name = ""] }) => {
  const term = termOf(ownFlags);
  const { json, text } = activated(name, await (await desk.operator()).rollback(name, term), term);
  return { json, text: `Rolled back: the earlier ${text}` };
});
