import { join } from "node:path";
import { ok, type Result } from "../../core/contracts/result.ts";
import type { Attachment, Candidate, Family } from "../../core/ports/family.ts";
import { SKILLS_FOLDER, SkillDefinition, type SkillsOptions } from "./definition.ts";
import { skillsOn } from "./shelf.ts";

export type { SkillDefinition, SkillsOptions };

type Skill = Candidate<SkillDefinition>;

const GUIDE = `A skill is a folder with a SKILL.md. Those in \`${SKILLS_FOLDER}\` need no adding.

A definition has:
- \`name\`: what the folder is called.
- \`scope\`: \`project\` (the default) or \`user\`.
- \`source\`: the folder's path from the root, for a project's skill that is kept elsewhere.

\`discover\` takes \`query\`, words to look for in names and descriptions, or \`source\`, a folder to look in.

To \`add\`: \`{"alias":"release","definition":{"name":"release","source":"tools/release"}}\`
`;

export function skillsFamily(options: SkillsOptions): Family<SkillDefinition> {
  const { root, home } = options;
  // The project's come last, and so replace the user's.
  const shelves = new Map<SkillDefinition["scope"], string>([["user", join(home, SKILLS_FOLDER)]]);
  if (root !== undefined) shelves.set("project", join(root, SKILLS_FOLDER));
  let known = new Map<string, Promise<Skill>>();

  const attach = async (alias: string, definition: SkillDefinition): Promise<Result<Attachment>> =>
    (await import("./skill.ts")).attachSkill(alias, definition, options);

  /** A broken skill has no summary. */
  async function candidateOf(definition: SkillDefinition): Promise<Skill> {
    const skill = await attach(definition.name, definition);
    return { alias: definition.name, definition, summary: skill.ok ? skill.value.document?.summary : undefined };
  }

  function found(): Promise<Skill[]> {
    const byName = new Map<string, [key: string, definition: SkillDefinition]>();
    for (const [scope, shelf] of shelves) {
      for (const { name, stamp } of skillsOn(shelf)) byName.set(name, [`${scope}/${name}/${stamp}`, { name, scope }]);
    }
    known = new Map(
      Array.from(byName.values(), ([key, definition]) => [key, known.get(key) ?? candidateOf(definition)]),
    );
    return Promise.all(known.values());
  }

  async function foundAt(source: string): Promise<Result<Skill[]>> {
    const definitions = (await import("./skill.ts")).definitionsAt(source, root);
    return definitions.ok ? ok(await Promise.all(definitions.value.map(candidateOf))) : definitions;
  }

  async function discover({ query = "", source }: { query?: string; source?: string }): Promise<Result<Skill[]>> {
    const skills = source === undefined ? ok(await found()) : await foundAt(source);
    if (!skills.ok) return skills;
    const words = query.toLowerCase().split(/\s+/);
    const matches = ({ alias, summary = "" }: Skill): boolean =>
      words.every((word) => `${alias} ${summary}`.toLowerCase().includes(word));
    return ok(skills.value.filter(matches));
  }

  return {
    name: "skills",
    summary: "Lists and switches skills: folders of instructions for particular jobs.",
    folder: "skills",
    definition: SkillDefinition,
    guide: GUIDE,
    found,
    discover,
    attach,
  };
}
