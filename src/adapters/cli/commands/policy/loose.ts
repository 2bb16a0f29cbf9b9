import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { Installed, LooseSignatures } from "../../../../core/api.ts";
import { unwrap } from "../../../../core/contracts/result.ts";
import { fixed } from "../../../../core/decisions/bounds.ts";
import { checkDocument, readJson } from "../../../../core/decisions/documents.ts";
import { refuse } from "../../../../core/decisions/refusals.ts";
import { Key, SignatureValue } from "../../../../core/policy/signed.ts";
import { decode } from "../../../../core/text/encoding.ts";
import type { Desk, Done } from "./desk.ts";
import { isUnder, readFolder, readWithin, writeOver } from "./folder.ts";

const boundary = "package-install";

const Signature = v.strictObject({ key: Key, value: SignatureValue });

const signaturePath = (folder: string, file: string): string => join(folder, `${file}.sig`);

export async function signLoose(folder: string, name: string, { policy, signer }: Desk): Promise<Done> {
  const files = readFolder(folder);
  // What would not pack is not worth signing.
  await policy.pack(files, await signer(), { name });
  const written = (await policy.signLoose(files, await signer())).map(({ file = "", ...signature }) => {
    writeOver(signaturePath(folder, file), `${JSON.stringify(signature)}\n`);
    return signaturePath(folder, file);
  });
  return { json: { signatures: written }, text: written.map((path) => `Wrote ${path}`).join("\n") };
}

/** A file with none is left for the import to refuse by name. */
function signaturesOf(folder: string, file: string): LooseSignatures {
  const path = signaturePath(folder, file);
  if (!existsSync(path)) return [];
  const written = unwrap(readJson(decode(readWithin(path, fixed("packageBytes"), boundary)), path, boundary));
  return [{ ...unwrap(checkDocument(Signature, written, path, boundary)), file }];
}

export function importLoose(folder: string, name: string, { policy, settings }: Desk): Promise<Installed> {
  // Nothing is read for an import that is turned off, but the refusal goes on record.
  if (!settings.allowLooseSignedFiles) return policy.importLoose({}, []);
  if (!isUnder(settings.looseRoots, folder)) {
    const recovery = "Name a folder under one of them, with no link or .. on the way. Each must be an absolute path.";
    unwrap(
      refuse("package/loose-import-disabled", `${folder} is not a folder under looseRoots.`, { boundary, recovery }),
    );
  }
  const files = readFolder(folder, boundary);
  return policy.importLoose(
    files,
    Object.keys(files).flatMap((file) => signaturesOf(folder, file)),
    { name },
  );
}
