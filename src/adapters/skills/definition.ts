import * as v from "valibot";

export const SkillDefinition = v.strictObject({
  /** Its spelling is checked on attaching, so that a badly named folder is listed with the cause. */
  name: v.pipe(v.string(), v.nonEmpty()),
  scope: v.optional(v.picklist(["project", "user"]), "project"),
  source: v.optional(v.pipe(v.string(), v.nonEmpty())),
});
export type SkillDefinition = v.InferOutput<typeof SkillDefinition>;

export interface SkillsOptions {
  /** The project's folder, if it has one on disk. */
  root?: string;
  home: string;
  /** Files that are never served. It is given paths relative to `root`, or to `home` for the user's skills. */
  isExcluded?: (path: string) => boolean;
}

export const SKILLS_FOLDER = ".agents/skills";
export const MANIFEST = "SKILL.md";
