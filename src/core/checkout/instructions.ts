import { isOutside } from "../address/address.ts";
import { decode, withoutBom } from "../text/encoding.ts";
import type { Checkout } from "./checkout.ts";

export const AGENTS = "AGENTS.md";
const MAX_BYTES = 1024 * 1024;

export const GENERATED = "_plurnk/";
export const PROJECT_INSTRUCTIONS = `${GENERATED}agents.md`;
export const FOLDER_INSTRUCTIONS = `${GENERATED}instructions/`;

/**
 * The project's AGENTS.md files, by their paths in a worker's space. Git need not track them, but an ignored or
 * excluded one is left out, and so is a link to anything that is not a member.
 */
export async function readInstructions(checkout: Checkout): Promise<Map<string, string>> {
  const { files, repository } = checkout.root;
  const isInstructions = (path: string): boolean =>
    path === AGENTS || (path.endsWith(`/${AGENTS}`) && !isOutside(path));
  const untracked = repository?.status?.untracked ?? [AGENTS];
  const tracked = await repository?.tracked();
  const known = [checkout.members, tracked?.ok ? tracked.value : [], untracked];
  const paths = new Set(known.flatMap((list) => list.filter(isInstructions)));

  const instructions = new Map<string, string>();
  for (const path of paths) {
    const place = checkout.isExcluded(path) ? undefined : await files.locate(path);
    if (!place?.ok || place.value.kind !== "file" || place.value.size > MAX_BYTES) continue;
    const { realPath } = place.value;
    const bytes = realPath === path || checkout.has(realPath) ? await files.read(realPath) : undefined;
    const text = bytes?.ok ? withoutBom(decode(bytes.value)) : "";
    if (text) instructions.set(path === AGENTS ? PROJECT_INSTRUCTIONS : FOLDER_INSTRUCTIONS + path, text);
  }
  return instructions;
}
