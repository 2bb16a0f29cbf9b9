import type { EnvelopeLimits, EnvelopeOptions } from "../../../../core/api.ts";
import { IMPACTS } from "../../../../core/contracts/impact.ts";
import { PURPOSES } from "../../../../core/decisions/governor.ts";
import { AXES } from "../../../../core/settings/limits.ts";
import { settingFromText } from "../../../../core/settings/read.ts";
import { type FlagValues, misuse } from "../../flags.ts";
import { declared } from "./declarations.ts";
import { policyCommand } from "./desk.ts";
import { among, listOf, termOf, textOf } from "./values.ts";

type Terms = { limits?: EnvelopeLimits } & Pick<EnvelopeOptions, "operations" | "classes">;

function limitFrom(assignment: string): [string, unknown] {
  const [name = "", text] = assignment.split(/=(.*)/s);
  const axis = among(AXES, name, "An envelope");
  if (!text) throw misuse(`${axis} has no value.`, `Write ${axis}=40, or --drop ${axis}.`);
  return [axis, settingFromText(axis, text)];
}

function scopeOf<T extends string>(flags: FlagValues, name: string, all: readonly T[], kept: readonly T[] = all): T[] {
  const typed = listOf(flags, name)?.map((one) => among([...all, "all"], one, `--${name}`));
  return all.filter((one) => (typed ? typed.includes(one) || typed.includes("all") : kept.includes(one)));
}

export const setEnvelope = policyCommand(async (desk, { ownFlags, words }) => {
  const name = textOf(ownFlags, "name") ?? "default";
  const given = Object.fromEntries(words.map(limitFrom));
  const dropped: string[] = listOf(ownFlags, "drop")?.map((axis) => among(AXES, axis, "--drop")) ?? [];
  // The passphrase may take a while to type, so the envelope is read after it.
  const operator = await desk.operator();
  const before = (await desk.policy.inspect()).envelopes.find((one) => one.inForce && one.name === `envelope:${name}`);
  const kept: Terms = before?.terms ?? {};

  const bound = Object.entries({ ...kept.limits, ...given }).filter(([axis]) => !dropped.includes(axis));
  if (bound.length === 0)
    throw misuse(
      "The envelope would bind nothing.",
      "Give a limit, such as maxTurns=40, or end it with `policy envelope revoke`.",
    );
  const operations = scopeOf(ownFlags, "operation", PURPOSES, kept.operations);
  const classes = scopeOf(ownFlags, "class", IMPACTS, kept.classes);
  const term = termOf(ownFlags, before?.expiresAt === undefined ? undefined : Date.parse(before.expiresAt));
  const limits = Object.fromEntries(bound);
  const ref = await operator.envelope(limits, { name, operations, classes, ...term });

  const says = [
    bound.map(([axis, value]) => `${axis}=${value}`).join(" "),
    operations.length < PURPOSES.length && `only for ${operations.join(", ")}`,
    classes.length < IMPACTS.length && `only in ${classes.join(", ")} workspaces`,
  ];
  return declared(`envelope:${name}`, ref, { limits, operations, classes }, says.filter(Boolean).join("; "), term);
});
