import { parseDocument } from "yaml";
import { isRecord } from "../../core/contracts/json.ts";
import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import { attempt } from "../system/errors.ts";

/** The most that the Agent Skills format allows. Every description is shown to the model. */
const DESCRIPTION_LENGTH = 1024;
const FRONTMATTER_LENGTH = 16 * 1024;

/** The description in a SKILL.md, as one line, provided that its frontmatter is sound. */
export function descriptionOf(name: string, text: string): Result<string> {
  const broken = (fault: string, recovery: string): Failure =>
    fail(422, "invalid-skill", oneLine(`The SKILL.md of ${name} ${fault}.`), { recovery });

  const source = /^(---[ \t]*\n.*?)(?<=\n)---[ \t]*(\n|$)/s.exec(text)?.[1];
  if (source === undefined) {
    return broken("has no frontmatter", "Start it with name and description between two lines of ---.");
  }
  if (source.length > FRONTMATTER_LENGTH) {
    return broken(`has over ${FRONTMATTER_LENGTH} characters of frontmatter`, "Move the details into its body.");
  }
  // Every scalar is text in this schema, so a skill can be called 2024.
  const document = parseDocument(source, { schema: "failsafe", logLevel: "silent" });
  const [error] = document.errors;
  if (error) {
    const cause = error.message.replace(/:?\n.*/s, "");
    return broken(`has frontmatter that is not YAML: ${cause}`, "Correct it; a value that holds a colon needs quotes.");
  }

  const fields: unknown = attempt(() => document.toJS());
  const { name: declared, description } = isRecord(fields) ? fields : {};
  if (declared !== name) {
    const fault = typeof declared === "string" ? `gives the name ${clip(declared, 80)}` : "gives no name";
    return broken(fault, `Write name: ${name}, as its folder is called.`);
  }
  const line = typeof description === "string" ? description.replace(/\s+/g, " ").trim() : "";
  if (line === "") return broken("gives no description", "Add a description that says when the skill applies.");
  return ok(oneLine(clip(line, DESCRIPTION_LENGTH)));
}
