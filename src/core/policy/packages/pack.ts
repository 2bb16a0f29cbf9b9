import * as v from "valibot";
import { IMPACTS, USUAL_IMPACT } from "../../contracts/impact.ts";
import { isRecord } from "../../contracts/json.ts";
import { ok, type Result } from "../../contracts/result.ts";
import { fixed } from "../../decisions/bounds.ts";
import { checkDocument, Label, plain, readJson, tooLarge } from "../../decisions/documents.ts";
import { HOOK_VERSION, isHook } from "../../decisions/hooks.ts";
import { digestOfBytes } from "../../decisions/identity.ts";
import { refuse } from "../../decisions/refusals.ts";
import { TABLE } from "../../decisions/table.ts";
import type { System } from "../../ports/system.ts";
import { clip, oneLine } from "../../text/characters.ts";
import { decode, encode, roundTrips } from "../../text/encoding.ts";
import { CORPUS, FIXTURES, STANDARD_CORPUS } from "./corpus.ts";
import {
  CONTAINER,
  CONTRACT,
  type Container,
  FileName,
  MANIFEST,
  Manifest,
  Mode,
  type PackageFiles,
  Priority,
  type Registration,
  Requests,
} from "./manifest.ts";

const [SETTINGS_FILE, CORPUS_FILE, BOUNDARY] = ["policy.json", "refusal-corpus.json", "package-pack"];

/** Files for people, and what packing and signing leave behind. */
const NOT_PACKED = /(^|\/)(\.|LICEN[CS]E[^/]*$|Thumbs\.db$|desktop\.ini$)|(\.md|\.txt|\.wat|\.sig|\.package|~)$/i;

/** `policy.json`: whatever cannot be told from the files themselves. */
const PackageSettings = v.strictObject({
  name: v.optional(Label),
  version: v.optional(v.string(), "1"),
  "operational/class": v.optional(v.picklist(IMPACTS), USUAL_IMPACT),
  producers: v.optional(
    v.record(
      FileName,
      v.strictObject({
        "hook/id": v.optional(v.string()),
        /** Makes it an evidence process. */
        interpreter: v.optional(v.string()),
        mode: v.optional(Mode),
        priority: v.optional(Priority),
      }),
    ),
    {},
  ),
  ...Requests.entries,
});
type Declared = v.InferOutput<typeof PackageSettings>["producers"][string];

const invalid = (detail: string, recovery?: string): Result<never> =>
  refuse("contract/invalid", detail, { boundary: BOUNDARY, recovery });

export const packable = (files: PackageFiles): PackageFiles =>
  new Map([...files].filter(([path]) => !NOT_PACKED.test(path)).sort(([a], [b]) => (a < b ? -1 : 1)));

export const bytesIn = (files: PackageFiles): number =>
  [...files.values()].reduce((sum, { length }) => sum + length, 0);

export function jsonIn(path: string, files: PackageFiles, boundary: string): Result<unknown> {
  const bytes = files.get(path) ?? new Uint8Array();
  if (bytes.length > fixed("documentBytes")) return tooLarge(path, "documentBytes", boundary);
  const text = decode(bytes);
  return roundTrips(text, bytes) && !text.includes("\0")
    ? readJson(text, path, boundary)
    : refuse("contract/invalid", `${path} is not UTF-8.`, { boundary, recovery: "Save it as UTF-8." });
}

type Role = { producer: Pick<Registration, "hook/id" | "hook/v" | "backend" | "interpreter"> } | { schema: string };

/** Code is known by its extension, and its hook by its name. A JSON file says what it is. */
function roleOf(path: string, files: PackageFiles, { "hook/id": named, interpreter }: Declared): Result<Role> {
  const [extension = "", hook] = (path.split("/").at(-1) ?? "").split(".").reverse();
  const backend = interpreter ? "evidence" : ({ js: "script", mjs: "script", wasm: "wasm" } as const)[extension];
  if (typeof backend === "string") {
    return named === undefined && !isHook(hook)
      ? invalid(`It is not known which hook ${path} answers.`, `Name it as in shape-fanout.${extension}.`)
      : ok({ producer: { "hook/id": named ?? String(hook), "hook/v": HOOK_VERSION, backend, interpreter } });
  }
  if (extension !== "json")
    return invalid(
      `${path} is not a table, a script or a module.`,
      `Remove it, or give its interpreter in ${SETTINGS_FILE}.`,
    );
  const document = jsonIn(path, files, BOUNDARY);
  if (!document.ok) return document;
  const { schema, "hook/id": id, "hook/v": version = HOOK_VERSION } = isRecord(document.value) ? document.value : {};
  if (typeof schema !== "string")
    return invalid(`${path} does not say what it is.`, `A table starts with "schema": "${TABLE}".`);
  return ok(
    schema === TABLE
      ? { producer: { "hook/id": String(id), "hook/v": Number(version), backend: "table" } }
      : { schema },
  );
}

/** The manifest that some files come to, always the same for the same bytes, and those files with a refusal corpus. */
export function describe(
  given: PackageFiles,
  { name, mode }: { name?: string; mode: Manifest["container/mode"] },
  system: System,
): Result<{ manifest: Manifest; files: PackageFiles }> {
  const files = new Map(packable(given));
  if (files.size >= fixed("packageFiles")) return tooLarge("The folder", "packageFiles", BOUNDARY);
  if (bytesIn(files) > fixed("packageBytes")) return tooLarge("The folder", "packageBytes", BOUNDARY);
  const misnamed = [...files.keys()].find((path) => !v.is(FileName, path));
  if (misnamed !== undefined)
    return invalid(
      `${oneLine(clip(misnamed, 200))} cannot be packed under that name.`,
      "Use ASCII letters, digits, dots and dashes.",
    );
  if (!files.has(CORPUS_FILE)) files.set(CORPUS_FILE, encode(JSON.stringify(STANDARD_CORPUS)));

  const written = files.has(SETTINGS_FILE) ? jsonIn(SETTINGS_FILE, files, BOUNDARY) : ok({});
  const settings = written.ok ? checkDocument(PackageSettings, written.value, SETTINGS_FILE, BOUNDARY) : written;
  if (!settings.ok) return settings;
  const { name: own = name, version, "operational/class": impact, producers: declared, ...requests } = settings.value;
  const absent = Object.keys(declared).find((path) => !files.has(path));
  if (absent) return invalid(`${SETTINGS_FILE} names ${absent}, which is not there.`);

  const [producers, assets, fixtures]: [Registration[], Manifest["assets"], string[]] = [[], [], []];
  for (const file of [...files.keys()].filter((path) => path !== SETTINGS_FILE && path !== CORPUS_FILE)) {
    const about = (Object.hasOwn(declared, file) && declared[file]) || {};
    const role = roleOf(file, files, about);
    if (!role.ok) return role;
    if ("producer" in role.value) {
      const { mode = "required", priority = 0 } = about;
      producers.push({ file, ...role.value.producer, "suggested/mode": mode, "suggested/priority": priority });
    } else if (role.value.schema === FIXTURES || role.value.schema === CORPUS) fixtures.push(file);
    else assets.push({ file, schema: role.value.schema });
  }
  if (producers.length + assets.length + requests.guards.length + requests.derived.length === 0 && !requests.envelope)
    return invalid("There is no policy in these files.", "Add a table, such as those in docs/policy.md.");

  const manifest = {
    schema: MANIFEST,
    "package/name": own,
    "package/version": version,
    "container/mode": mode,
    "distribution/eligible": mode === "package",
    "compatible/contract": CONTRACT,
    "operational/class": impact,
    files: Object.fromEntries([...files].map(([path, bytes]) => [path, digestOfBytes(bytes, system)])),
    producers,
    assets,
    requests,
    fixtures,
    "refusal-corpus": CORPUS_FILE,
  };
  const checked = checkDocument(Manifest, plain(manifest), "The package", BOUNDARY);
  return checked.ok ? ok({ manifest: checked.value, files }) : checked;
}

/** Text stays text, so that a package can be read and compared. */
export function containerOf(manifest: Manifest, files: PackageFiles, signatures: Container["signatures"]): string {
  const stowed = (bytes: Uint8Array): Container["files"][string] => {
    const text = decode(bytes);
    return roundTrips(text, bytes) && !text.includes("\0")
      ? { text }
      : { base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
  };
  const contents = Object.fromEntries([...files].map(([path, bytes]) => [path, stowed(bytes)]));
  return `${JSON.stringify({ schema: CONTAINER, "schema/v": 1, manifest, signatures, files: contents }, null, 2)}\n`;
}
