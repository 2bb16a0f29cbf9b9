import { parseJson } from "../../contracts/json.ts";
import { done, ok, type Result } from "../../contracts/result.ts";
import { fixed } from "../../decisions/bounds.ts";
import { checkDocument, tooLarge } from "../../decisions/documents.ts";
import { checkHook, type Hook } from "../../decisions/hooks.ts";
import { digestOf, digestOfBytes } from "../../decisions/identity.ts";
import { codeAnswer, type Producer, tableAnswer } from "../../decisions/producers.ts";
import { type RefusalCode, refuse } from "../../decisions/refusals.ts";
import { compileTable } from "../../decisions/table.ts";
import type { Sandbox } from "../../ports/sandbox.ts";
import type { System } from "../../ports/system.ts";
import { encode, withoutBom } from "../../text/encoding.ts";
import { checkRanges } from "../declarations/envelope.ts";
import { checkGuard } from "../declarations/guards.ts";
import { isSignedBy } from "../signed.ts";
import { STANDARD_CORPUS } from "./corpus.ts";
import {
  type AssetKind,
  CONTRACT,
  Container,
  looseText,
  type Manifest,
  type PackageFiles,
  packageText,
  type Registration,
} from "./manifest.ts";
import { bytesIn, describe, jsonIn } from "./pack.ts";

const BOUNDARY = "package-verification";

export interface PackagePorts {
  system: System;
  sandbox?: Sandbox;
  assetKinds(): Promise<readonly AssetKind[]>;
}

/** A producer that can answer, but has no mode, priority or generation until an operator gives it them. */
export interface Compiled extends Registration, Pick<Producer, "ref" | "answer"> {
  "hook/id": Hook;
  /** What a table looks at. Code sees the whole offer. */
  fields?: string[];
}

export interface Asset {
  file: string;
  schema: string;
  document: unknown;
  digest: string;
}

/** A package whose bytes are those that its authors signed. It is inert: whether to trust them is another matter. */
export interface Opened {
  digest: string;
  manifest: Manifest;
  authors: string[];
  files: PackageFiles;
  producers: Compiled[];
  assets: Asset[];
}

const no = (code: RefusalCode, detail: string): Result<never> => refuse(code, detail, { boundary: BOUNDARY });

function filesOf({ manifest, files: stowed }: Container, system: System): Result<PackageFiles> {
  const files = new Map<string, Uint8Array>();
  for (const path of new Set([...Object.keys(manifest.files), ...Object.keys(stowed)])) {
    const content = stowed[path];
    const bytes =
      content &&
      ("text" in content ? encode(content.text) : Uint8Array.from(atob(content.base64), (byte) => byte.charCodeAt(0)));
    if (!bytes || digestOfBytes(bytes, system) !== manifest.files[path])
      return no("package/digest-mismatch", `${path} is not as the package's manifest says.`);
    files.set(path, bytes);
  }
  return ok(files);
}

/** What has to be signed: the manifest, or for loose files each file, with the manifest just what they come to. */
function statementsOf(
  { manifest }: Container,
  digest: string,
  files: PackageFiles,
  system: System,
): Result<[string | undefined, string][]> {
  const mode = manifest["container/mode"];
  if (mode === "package") return ok([[undefined, packageText(digest)]]);
  const projected = describe(files, { name: manifest["package/name"], mode }, system);
  if (!projected.ok || digestOf(projected.value.manifest, system) !== digest)
    return no("package/digest-mismatch", "The manifest is not the one that these loose files come to.");
  const standard = digestOfBytes(JSON.stringify(STANDARD_CORPUS), system);
  const own = Object.entries(manifest.files).filter(([, fileDigest]) => fileDigest !== standard);
  return ok(own.map(([file, fileDigest]) => [file, looseText(file, fileDigest)]));
}

async function authorsOf(
  container: Container,
  digest: string,
  files: PackageFiles,
  system: System,
): Promise<Result<string[]>> {
  const statements = statementsOf(container, digest, files, system);
  if (!statements.ok) return statements;
  const authors = new Set<string>();
  for (const [file, text] of statements.value) {
    const signature = container.signatures.find((one) => one.file === file);
    if (!signature || !(await isSignedBy(signature.key, signature.value, text, system)))
      return no("activation/signature-invalid", `${file ?? "The package"} is not signed, or has changed since.`);
    authors.add(signature.key);
  }
  return ok([...authors]);
}

function compile(
  registration: Registration,
  { manifest, files }: Pick<Opened, "manifest" | "files">,
  sandbox?: Sandbox,
): Result<Compiled> {
  const { file, backend, interpreter } = registration;
  const [ref, bytes, digest = ""] = [`${manifest["package/name"]}/${file}`, files.get(file), manifest.files[file]];
  const hook = checkHook(registration["hook/id"], registration["hook/v"], file, BOUNDARY);
  if (!hook.ok) return hook;
  if (!bytes) return no("package/digest-mismatch", `${file} is not in the package.`);
  const named = { ...registration, "hook/id": hook.value, ref };
  if (backend !== "table")
    return ok({ ...named, answer: codeAnswer({ backend, bytes, digest, interpreter }, ref, sandbox) });

  const document = jsonIn(file, files, BOUNDARY);
  const table = document.ok ? compileTable(document.value, file, BOUNDARY) : document;
  if (!table.ok) return table;
  return table.value.hook === hook.value
    ? ok({ ...named, fields: table.value.fields, answer: tableAnswer(table.value) })
    : no("contract/invalid", `${file} is registered for another hook than its own.`);
}

function readAsset(
  { file, schema }: Manifest["assets"][number],
  opened: Pick<Opened, "manifest" | "files">,
  kinds: readonly AssetKind[],
): Result<Asset> {
  const kind = kinds.find((one) => one.schema === schema);
  if (!kind) return no("contract/unknown-schema", `${file} is of a kind that a package cannot carry.`);
  const document = jsonIn(file, opened.files, BOUNDARY);
  if (!document.ok) return document;
  const checked = kind.check(document.value, file);
  return checked.ok
    ? ok({ file, schema, document: document.value, digest: opened.manifest.files[file] ?? "" })
    : checked;
}

/** Every value, or the first failure. */
export function all<T>(results: readonly Result<T>[]): Result<T[]> {
  return results.find((result) => !result.ok) ?? ok(results.flatMap((result) => (result.ok ? [result.value] : [])));
}

/** Checks a package from its bytes up, and compiles its tables. None of its code runs. */
export async function openPackage(
  text: string,
  { system, sandbox, assetKinds }: PackagePorts,
): Promise<Result<Opened>> {
  // Base64 and escapes make a package larger than its files.
  if (text.length > 2 * fixed("packageBytes")) return tooLarge("The package", "packageBytes", BOUNDARY);
  const container = checkDocument(Container, parseJson(withoutBom(text)) ?? null, "The package", BOUNDARY);
  if (!container.ok) return container;
  const { manifest } = container.value;
  if (JSON.stringify(manifest).length > fixed("documentBytes"))
    return tooLarge("Its manifest", "documentBytes", BOUNDARY);
  if (Object.keys(manifest.files).length > fixed("packageFiles"))
    return tooLarge("The package", "packageFiles", BOUNDARY);
  const [digest, files] = [digestOf(manifest, system), filesOf(container.value, system)];
  if (!files.ok) return files;
  if (bytesIn(files.value) > fixed("packageBytes")) return tooLarge("The package", "packageBytes", BOUNDARY);
  const authors = await authorsOf(container.value, digest, files.value, system);
  if (!authors.ok) return authors;
  if (manifest["compatible/contract"] !== CONTRACT)
    return no("package/incompatible", `The package is not for version ${CONTRACT} of the policy contract.`);

  const { envelope, guards } = manifest.requests;
  const contents = { manifest, files: files.value };
  const requests = all([envelope ? checkRanges(envelope) : done, ...guards.map(checkGuard)]);
  if (!requests.ok) return requests;
  const producers = all(manifest.producers.map((registration) => compile(registration, contents, sandbox)));
  if (!producers.ok) return producers;
  const kinds = manifest.assets.length > 0 ? await assetKinds() : [];
  const assets = all(manifest.assets.map((asset) => readAsset(asset, contents, kinds)));
  return assets.ok
    ? ok({ ...contents, digest, authors: authors.value, producers: producers.value, assets: assets.value })
    : assets;
}
