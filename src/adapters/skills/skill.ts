import { posix } from "node:path";
import { decodePath, normalisePath } from "../../core/address/address.ts";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Connector } from "../../core/ports/connector.ts";
import type { Attachment } from "../../core/ports/family.ts";
import { oneLine } from "../../core/text/characters.ts";
import { mimetypeOf } from "../../core/text/mimetypes.ts";
import { MANIFEST, type SkillDefinition, type SkillsOptions } from "./definition.ts";
import { openFolder, projectFolder, type SkillFolder } from "./folder.ts";
import { descriptionOf } from "./frontmatter.ts";
import { skillsOn, stampOf } from "./shelf.ts";

const connectorFor = (alias: string, folder: SkillFolder): Connector => ({
  schemes: ["skill"],
  authority: alias,
  list: folder.list,
  prepare({ op, url, options }) {
    if (op !== "READ") {
      return fail(501, "read-only-scheme", `A skill's files do not take ${op}.`, {
        recovery: "COPY the file, and change the copy.",
      });
    }
    const [option] = Object.keys(options);
    if (option !== undefined) {
      return fail(400, "invalid-option", `The option ${oneLine(option)} is unknown here.`, {
        recovery: "Leave it out.",
      });
    }
    const path = decodePath(normalisePath(url.replace(/^[^:]*:\/\/[^/]*/, ""))) || MANIFEST;
    return ok({
      description: `READ skill://${alias}/${path}`,
      async perform() {
        const text = await folder.read(path);
        return text.ok
          ? ok({ status: 200, channels: { body: { mimetype: mimetypeOf(path), text: text.value } } })
          : text;
      },
    });
  },
});

export async function attachSkill(
  alias: string,
  definition: SkillDefinition,
  options: SkillsOptions,
): Promise<Result<Attachment>> {
  const folder = openFolder(definition, options);
  if (!folder.ok) return folder;
  // Taken before the reading, so that a change in between is noticed.
  const stamp = stampOf(folder.value.path);
  const manifest = await folder.value.read(MANIFEST);
  const description = manifest.ok ? descriptionOf(definition.name, manifest.value) : manifest;
  if (!description.ok) return description;

  const home = `skill://${alias}/`;
  const text = `# ${alias}\n\n${description.value}\n\nREAD ${home}${MANIFEST} before using this skill. The paths that it mentions are under ${home}.\n`;
  return ok({
    document: { summary: description.value, text },
    connectors: [connectorFor(alias, folder.value)],
    isAlive: () => stampOf(folder.value.path) === stamp,
  });
}

/** The skill in the project's folder `source`, or else those in the folders directly below it. */
export function definitionsAt(source: string, root: string | undefined): Result<SkillDefinition[]> {
  const folder = projectFolder(root, source);
  if (!folder.ok) return folder;
  const base = normalisePath(source).replace(/\/$/, "");
  const { path } = folder.value;
  const sources = base && stampOf(path) ? [base] : skillsOn(path).map(({ name }) => posix.join(base, name));
  return ok(sources.map((each) => ({ name: posix.basename(each), scope: "project", source: each })));
}
