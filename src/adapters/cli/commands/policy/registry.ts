import { DomainName, selectionName } from "../../../../core/policy/declarations/registry.ts";
import { written } from "../../../../core/policy/inspection/words.ts";
import { misuse } from "../../flags.ts";
import { declared, revoking } from "./declarations.ts";
import { policyCommand } from "./desk.ts";
import { table } from "./show.ts";
import { among, listOf, termOf } from "./values.ts";

const domainFrom = (typed: string): DomainName => among(DomainName.options, typed.replace(/^registry:/, ""), "DOMAIN");

export const listEntries = policyCommand(async ({ policy }, { words: [typed] }) => {
  const domain = typed === undefined ? undefined : domainFrom(typed);
  const { registries } = await policy.inspect();
  const entries = registries.entries.filter(({ terms }) => domain === undefined || terms?.domain === domain);
  return { json: { entries }, text: table(entries.map(({ name, summary }) => [name, summary])).join("\n") };
});

export const setRegistry = policyCommand(async (desk, { ownFlags, words: [typed = ""] }) => {
  const [domain, term] = [domainFrom(typed), termOf(ownFlags)];
  const terms = { only: listOf(ownFlags, "only")?.filter((ref) => ref !== "none"), deny: listOf(ownFlags, "deny") };
  if (!terms.only && !terms.deny) throw misuse("That would restrict nothing.", "Give --only or --deny.");
  const ref = await (await desk.operator()).registry(domain, terms, term);
  const { registries } = await desk.policy.inspect();
  const absent = registries.entries.filter((row) => row.terms?.domain === domain && !row.terms.installed);
  const { json, text } = declared(selectionName(domain), ref, terms, written(terms), term);
  return { json, text: [text, ...absent.map(({ name }) => `${name} is not installed on the engine.`)].join("\n") };
});

export const revokeRegistry = revoking((typed) => selectionName(domainFrom(typed)));
