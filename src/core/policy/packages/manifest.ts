import * as v from "valibot";
import { IMPACTS } from "../../contracts/impact.ts";
import type { Result } from "../../contracts/result.ts";
import { fixed } from "../../decisions/bounds.ts";
import { header, Label } from "../../decisions/documents.ts";
import { Digest } from "../../decisions/identity.ts";
import { BACKENDS } from "../../decisions/producers.ts";
import { DerivedTerms } from "../declarations/derived.ts";
import { EnvelopeLimits } from "../declarations/envelope.ts";
import { GuardTerms } from "../declarations/guards.ts";
import { Key, SignatureValue } from "../signed.ts";

export const [MANIFEST, CONTAINER] = ["operator-experiment-package.v1", "operator-experiment-container.v1"] as const;

/** The version of everything that a package leans on: hooks, tables and the calling of code. */
export const CONTRACT = 1;

export const FileName = v.pipe(
  v.string(),
  v.regex(/^[A-Za-z0-9][\w.-]{0,99}(\/[A-Za-z0-9][\w.-]{0,99}){0,3}$/, "a path of letters, digits, dots and dashes"),
);

export const Mode = v.picklist(["required", "advisory"]);
export const Priority = v.pipe(v.number(), v.safeInteger());

/** What a package asks the operator to put in force along with it. */
export const Requests = v.strictObject({
  envelope: v.optional(EnvelopeLimits),
  guards: v.optional(v.array(GuardTerms), []),
  derived: v.optional(v.array(DerivedTerms), []),
});

const Registration = v.strictObject({
  file: FileName,
  "hook/id": v.string(),
  "hook/v": v.number(),
  backend: v.picklist(BACKENDS),
  interpreter: v.optional(v.pipe(v.string(), v.regex(/^[\w./+-]{1,200}$/, "a program's name"))),
  "suggested/mode": Mode,
  "suggested/priority": Priority,
});
export type Registration = v.InferOutput<typeof Registration>;

/** Names and digests. Its own digest is the package's. */
export const Manifest = v.strictObject({
  ...header(MANIFEST),
  "package/name": Label,
  "package/version": v.pipe(v.string(), v.regex(/^[\w.+-]{1,40}$/, "a version, such as 1.2.0")),
  "container/mode": v.picklist(["package", "loose-file-import"]),
  "distribution/eligible": v.boolean(),
  "compatible/contract": v.number(),
  "operational/class": v.picklist(IMPACTS),
  files: v.record(FileName, Digest),
  producers: v.array(Registration),
  /** Documents for the layers above, such as flows. */
  assets: v.array(v.strictObject({ file: FileName, schema: v.string() })),
  requests: Requests,
  fixtures: v.array(FileName),
  "refusal-corpus": FileName,
});
export type Manifest = v.InferOutput<typeof Manifest>;

/** A package as one JSON file. A signature that names a `file` is on that loose file, and any other on the manifest. */
export const Container = v.strictObject({
  ...header(CONTAINER),
  manifest: Manifest,
  signatures: v.pipe(
    v.array(v.strictObject({ key: Key, value: SignatureValue, file: v.optional(FileName) })),
    v.maxLength(fixed("packageFiles")),
  ),
  files: v.record(
    FileName,
    v.union([v.strictObject({ text: v.string() }), v.strictObject({ base64: v.pipe(v.string(), v.base64()) })]),
  ),
});
export type Container = v.InferOutput<typeof Container>;

/** A package's files, by path. */
export type PackageFiles = ReadonlyMap<string, Uint8Array>;

/** A kind of document that a package may carry for a layer above this one. */
export interface AssetKind {
  schema: string;
  check(document: unknown, what: string): Result<unknown>;
}

export const packageText = (digest: string): string => `${MANIFEST}\n${digest}`;

export const looseText = (file: string, digest: string): string => `operator-loose-file.v1\n${file}\n${digest}`;

/** What a guard at `package-activation` sees of a producer. */
export const capabilitiesOf = ({ "hook/id": hook, backend }: Registration): string[] => [
  `hook:${hook}`,
  `backend:${backend}`,
];
