import { realpathSync } from "node:fs";
import { isAbsolute, join, posix } from "node:path";
import { isOutside, normalisePath } from "../../core/address/address.ts";
import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import { oneLine } from "../../core/text/characters.ts";
import { isBinary } from "../../core/text/mimetypes.ts";
import { openDiskFiles } from "../files/disk.ts";
import { placeOf } from "../files/disk-place.ts";
import { attempt } from "../system/errors.ts";
import { MANIFEST, SKILLS_FOLDER, type SkillDefinition, type SkillsOptions } from "./definition.ts";

const MAX_FILE_BYTES = 8 * 1024 * 1024;
/** It has to serve as the authority of an address. */
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u;

/** The files of one skill, and no others. */
export interface SkillFolder {
  /** On the host, as named: it may be a link. */
  path: string;
  read(path: string): Promise<Result<string>>;
  list(): Promise<Result<string[]>>;
}

const refuse = (status: number, kind: string, detail: string, recovery: string): Failure =>
  fail(status, kind, oneLine(detail), { recovery });

/** A folder of the project: its place on the host, and its root-relative path as named and with links followed. */
export function projectFolder(root: string | undefined, named: string): Result<{ path: string; names: string[] }> {
  const relative = normalisePath(named).replace(/\/$/, "");
  const place = root === undefined ? undefined : attempt(() => placeOf(realpathSync.native(root), relative));
  if (
    isAbsolute(named) ||
    isOutside(relative) ||
    (place && (isOutside(place.realPath) || isAbsolute(place.realPath)))
  ) {
    const recovery = `Name a folder by its path from the root, or keep the skill in the user's ${SKILLS_FOLDER}.`;
    return refuse(403, "outside-root", `${named} leads out of the project.`, recovery);
  }
  if (root === undefined || place?.kind !== "folder") {
    return refuse(
      404,
      "no-such-skill",
      `The project has no folder ${named}.`,
      "Use discover to see the skills there are.",
    );
  }
  return ok({ path: join(root, relative), names: [relative, place.realPath] });
}

function folderOf(
  { name, scope, source }: SkillDefinition,
  { root, home }: SkillsOptions,
): ReturnType<typeof projectFolder> {
  const invalid = (detail: string, recovery: string): Failure => refuse(400, "invalid-skill", detail, recovery);
  if (!NAME.test(name))
    return invalid(`${name} cannot be a skill's name.`, "Use up to 64 letters, digits and hyphens.");
  const usual = `${SKILLS_FOLDER}/${name}`;
  if (source === undefined) {
    // A link among the user's own skills is the user's choice, wherever it leads.
    return scope === "user" ? ok({ path: join(home, usual), names: [usual] }) : projectFolder(root, usual);
  }
  if (scope === "user") return invalid("Only a skill of the project can have a source.", 'Set scope to "project".');
  const folder = projectFolder(root, source);
  if (!folder.ok || posix.basename(normalisePath(source)) === name) return folder;
  return invalid(`${source} is not a folder called ${name}.`, `Give the folder that holds the skill's ${MANIFEST}.`);
}

export function openFolder(definition: SkillDefinition, options: SkillsOptions): Result<SkillFolder> {
  const { name } = definition;
  const folder = folderOf(definition, options);
  if (!folder.ok) return folder;
  const disk = openDiskFiles(folder.value.path);
  if (!disk.ok)
    return refuse(
      404,
      "no-such-skill",
      `There is no skill folder ${name}.`,
      "Use discover to see the skills there are.",
    );
  const { files } = disk.value;

  const isHidden = (path: string): boolean =>
    folder.value.names.some((base) => {
      const whole = posix.join(base, path);
      return /(^|\/)\.git(\/|$)/i.test(whole) || options.isExcluded?.(whole);
    });

  async function locate(path: string): Promise<Result<{ realPath: string; size: number }>> {
    const escapes = refuse(403, "outside-skill", `${path} leads out of the skill ${name}.`, "Name a file inside it.");
    if (isOutside(path)) return escapes;
    const place = await files.locate(path);
    if (!place.ok) return place;
    const { realPath, kind } = place.value;
    if (isOutside(realPath) || isAbsolute(realPath)) return escapes;
    if (kind === "file" && !isHidden(path) && !isHidden(realPath)) return place;
    return refuse(
      404,
      "no-such-file",
      `The skill ${name} offers no file ${path}.`,
      "FIND lists the files that it has.",
    );
  }

  async function read(path: string): Promise<Result<string>> {
    const place = await locate(path);
    if (!place.ok) return place;
    if (place.value.size > MAX_FILE_BYTES) {
      return refuse(413, "too-large", `${path} of the skill ${name} is over ${MAX_FILE_BYTES} bytes.`, "Split it up.");
    }
    const bytes = await files.read(place.value.realPath);
    if (!bytes.ok) return bytes;
    if (isBinary(bytes.value)) {
      return refuse(
        415,
        "unreadable-type",
        `${path} of the skill ${name} is not UTF-8 text.`,
        "Read its text files instead.",
      );
    }
    const text = new TextDecoder().decode(bytes.value);
    return ok(path === MANIFEST ? text.replace(/\r\n?/g, "\n") : text);
  }

  async function list(): Promise<Result<string[]>> {
    const paths = await files.walk("");
    if (!paths.ok) return paths;
    const places = await Promise.all(paths.value.map(locate));
    return ok(paths.value.filter((_, index) => places[index]?.ok));
  }

  return ok({ path: folder.value.path, read, list });
}
