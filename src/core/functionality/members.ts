import * as v from "valibot";
import { isOutside, normalisePath } from "../address/address.ts";
import { checkGlob, globTest, isGlob } from "../address/globs.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { done, fail, ok, type Result } from "../contracts/result.ts";
import type { Family } from "../ports/family.ts";
import type { Settings } from "../settings/settings.ts";

export const MEMBERS = "members";
const SAMPLE = 10;

/** What hides files ignores case. */
const checkRule = (glob: string): Result<void> =>
  checkGlob(glob.replace(/^!/, ""), { dot: true, nocase: glob.startsWith("!") });

export const MemberRule = v.strictObject({
  glob: v.pipe(
    v.string(),
    v.maxLength(4096),
    v.regex(/^!?[^!]/),
    v.check((glob) => checkRule(glob).ok),
  ),
});

async function explain(path: string, checkout: Checkout): Promise<string> {
  if (checkout.isExcluded(path)) return "excluded";
  if (checkout.has(path))
    return checkout.isTracked(path) ? "a member: tracked" : `a member: ${checkout.includedBy(path) ?? "created"}`;
  const place = await checkout.root.files.locate(path);
  if (!place.ok || place.value.kind !== "file" || isOutside(place.value.realPath)) return "absent";
  const ignored = await checkout.root.repository?.git.ignored([path]);
  return ignored?.ok && ignored.value.length > 0 ? "not a member: git ignores it" : "not a member: untracked";
}

/** Names only, and none that git ignores. */
function preview(glob: string, checkout: Checkout): string {
  const excludes = glob.startsWith("!");
  const matches = globTest(glob.replace(/^!/, ""), { dot: true });
  const untracked = checkout.root.repository?.status?.untracked ?? [];
  const paths = (
    excludes ? checkout.members : untracked.filter((path) => !checkout.has(path) && !checkout.isExcluded(path))
  ).filter(matches);
  return `would ${excludes ? "hide" : "add"} ${paths.length}: ${paths.slice(0, SAMPLE).join(", ")}`;
}

/** Under `accept` nobody reviews a model's definitions, so this ceiling is the only guard on what it can make itself see. */
export function modelMayDefine(definition: unknown, { membersModelScope: scope }: Settings): Result<void> {
  const outside =
    v.is(MemberRule, definition) &&
    (isOutside(normalisePath(definition.glob.replace(/^!/, ""))) || definition.glob.includes(".."));
  if (scope === "namespace" || (scope === "root" && !outside)) return done;
  return fail(
    403,
    "model-scope",
    `A model may not change which files${scope === "root" ? " outside the root" : ""} are members.`,
    {
      recovery: "Ask the user to `git add` the file, or to include it.",
    },
  );
}

/** Which files are visible. The definitions of all workers add up, and an exclusion wins. */
export const membersFamily = (checkout: Checkout): Family<v.InferOutput<typeof MemberRule>> => ({
  name: MEMBERS,
  summary: "See why a file is or is not visible, and change that",
  folder: MEMBERS,
  definition: MemberRule,
  guide: `A definition is {"glob":"docs/**"}; a leading ! hides files instead. A very intricate glob is refused. \`discover\` takes {"query":"a path or a glob"}, and says why a file is or is not a member, or what a glob would change.
\`\`\`members (add)\n{"alias":"docs","definition":{"glob":"docs/**"}}\n\`\`\``,
  async discover({ query = "**" }) {
    const checked = checkRule(query);
    if (!checked.ok) return checked;
    const summary =
      isGlob(query) || query.startsWith("!") ? preview(query, checkout) : await explain(normalisePath(query), checkout);
    return ok([{ alias: /[A-Za-z0-9][\w-]*/.exec(query)?.[0] ?? "files", definition: { glob: query }, summary }]);
  },
  async attach(_alias, { glob }) {
    const summary = glob.startsWith("!") ? `hides ${glob.slice(1)}` : `adds ${glob}`;
    return ok({
      document: { summary, text: `This definition ${summary}. FIND lists the members that there are now.` },
    });
  },
});
