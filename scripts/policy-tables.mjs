// Writes docs/policy-reference.md from the declarations in the source.
//   node scripts/policy-tables.mjs
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { policyReference } from "../dist/core.js";

const { ANCHORS, FIXED_LIMITS, HOOKS, REFUSALS } = await policyReference();

const code = (name) => `\`${name}\``;
const table = (headings, rows) =>
  [headings, headings.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

const hooks = Object.entries(HOOKS);
const isCommon = (part, name) => hooks.every(([, hook]) => name in hook[part]);
const fields = (hook, part, common) =>
  Object.entries(hook[part])
    .filter(([name]) => isCommon(part, name) === common)
    .map(([name, type]) => `${code(name)} (${type})`)
    .join(", ");
const [[, anyHook]] = hooks;
const selector = (one) => code(Object.entries(one).flat().join(":"));

export const page = `# Policy reference

The vocabulary of [operator policy](policy.md). \`node scripts/policy-tables.mjs\` writes this page from the source.

## Hooks

A table names a field as \`context/NAME\` or \`candidate/NAME\`. A \`decimal\` has at most six places. \`content\` is text
that may be private, and no view shows it.

${table(
  ["Hook", "Class", "Decides", "Context", "Each candidate"],
  [
    ["Every hook", "", "", fields(anyHook, "context", true), fields(anyHook, "candidate", true)],
    ...hooks.map(([name, hook]) => [
      code(name),
      hook.class,
      hook.about,
      fields(hook, "context", false),
      fields(hook, "candidate", false),
    ]),
  ],
)}

## Anchors

A capability is \`kind:name\`, such as \`access:observe\`, \`runtime:sh\`, \`tool:github/search\` or \`location:local\`. Every
anchor takes a list of them. Only \`agent-effect-admission\` also takes a budget or a class.

${table(
  ["Anchor", "Kinds that a guard may list", "Passes whatever it lists"],
  Object.entries(ANCHORS).map(([name, { kinds, passes = [] }]) => [
    code(name),
    kinds.map(code).join(", "),
    passes.map(selector).join(", "),
  ]),
)}

## Refusal codes

${table(
  ["Code", "Status", "Means"],
  Object.entries(REFUSALS).map(([name, [status, meaning]]) => [code(name), status, meaning]),
)}

## Fixed limits

No setting or envelope moves these.

${table(
  ["Limit", "Value", "Class", "Of"],
  Object.entries(FIXED_LIMITS).map(([name, limit]) => [
    code(name),
    limit.value.toLocaleString("en-US"),
    limit.class,
    limit.about,
  ]),
)}
`;

if (process.argv[1] === fileURLToPath(import.meta.url))
  writeFileSync(new URL("../docs/policy-reference.md", import.meta.url), page);
