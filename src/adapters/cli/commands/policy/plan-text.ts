import type { ActivationPlan, GuardTerms } from "../../../../core/api.ts";
import { rankOf, USUAL_IMPACT } from "../../../../core/contracts/impact.ts";
import { plural } from "../../../../core/text/characters.ts";

type Section = [heading: string, lines: string[]];

const BACKENDS = { table: "table", script: "sandboxed script", wasm: "sandboxed module", evidence: "process" };
const MEASURES = { files: "files in one effect", bytes: "bytes in one effect", count: "effects in one loop" };

export function guardText({
  "anchor/id": anchor,
  "grant-set": allowed,
  budget,
  "operational-class": impact,
}: GuardTerms): string {
  if (allowed) return `${allowed.length > 0 ? `only ${allowed.join(", ")}` : "nothing"} passes ${anchor}`;
  if (!budget) return `effects are raised to ${impact}`;
  const bounds = Object.entries(MEASURES).flatMap(([axis, words]) => {
    const most = budget[axis as keyof typeof MEASURES];
    return most === undefined ? [] : `${most} ${words}`;
  });
  return `at most ${bounds.join(", ")}`;
}

const amount = (value: unknown): string => (value === undefined || value === -1 ? "no limit" : String(value));

function producerLines(producer: ActivationPlan["producers"][number]): string[] {
  const { file, backend, mode, priority, fields, beside } = producer;
  const sees = fields ? fields.join(", ") || "no field" : "the whole offer";
  return [
    `${producer["hook/id"]} (${producer.class}): ${file}, ${BACKENDS[backend]}, ${mode}${priority ? `, priority ${priority}` : ""}`,
    `  looks at ${sees}`,
    ...(beside.length > 0 ? [`  beside ${beside.join(", ")}`] : []),
  ];
}

/** What a person needs in order to judge a plan. What could do harm is listed even when there is none of it. */
export function planText(plan: ActivationPlan): string {
  const { "package/name": name, "operational/class": impact, conformance, replaces } = plan;
  const limits = (change: string): string[] =>
    plan.limits
      .filter((one) => one.change === change)
      .map(({ name, from, to }) => `${name}: ${amount(from)} → ${amount(to)}`);
  const orNone = (lines: string[]): string[] => (lines.length > 0 ? lines : ["none"]);
  const sets = plan.derived.map(
    (set) =>
      `${set["capability/id"]}: only ${set.components.map((one) => one["capability/id"]).join(", ")}; it grants nothing new`,
  );
  const sections: Section[] = [
    ["Package", [`${name}, version ${plan["package/version"]}`, plan["package/digest"]]],
    ["Signed by", plan.authors],
    [
      "Class",
      [
        `${impact}: it governs ${rankOf(impact) < rankOf(USUAL_IMPACT) ? "no workspace of a higher class" : "every workspace"}`,
      ],
    ],
    ["Wider limits", orNone(limits("wider"))],
    ["Narrower limits", orNone(limits("narrower"))],
    ["Hooks", orNone(plan.producers.flatMap(producerLines))],
    ["Guards", plan.guards.map((guard) => `${guard["guard/name"]}: ${guardText(guard)}`)],
    ["Derived sets", sets],
    ["Documents", plan.assets.map(({ file, schema }) => `${file} (${schema})`)],
    [
      "Processes",
      orNone(plan.processes.map((line) => `${line}: UNCONFINED, with the engine's rights to files and the network`)),
    ],
    ["Corpus", [`passed: ${plural(conformance.refusals, "refusal")}, ${plural(conformance.fixtures, "fixture")}`]],
    [
      "Way back",
      [
        ...(replaces && replaces !== plan["package/digest"]
          ? [`fenceline policy rollback ${name} restores ${replaces}`]
          : []),
        `fenceline policy revoke ${name} ends it`,
      ],
    ],
    ["Plan", [plan["plan/digest"]]],
  ];
  const width = Math.max(...sections.map(([heading]) => heading.length)) + 2;
  return sections
    .flatMap(([heading, lines]) => lines.map((line, index) => (index ? "" : heading).padEnd(width) + line))
    .join("\n");
}
