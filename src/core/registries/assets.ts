import { isRecord } from "../contracts/json.ts";
import { done, ok, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import { governing, liveGenerations } from "../policy/in-force.ts";
import type { PolicyNode } from "../policy/node.ts";
import type { Asset } from "../policy/packages/open.ts";
import { answering } from "../policy/rules.ts";
import type { Settings } from "../settings/settings.ts";

/** A document that an active package carries. `digest` is its file's. */
export interface Carried extends Asset {
  /** The package's name. */
  package: string;
  generation: number;
}

/** The documents of one schema in the packages that govern a workspace. Safe mode and quarantine leave none. */
export const assetsOf = (schema: string, node: PolicyNode, { impact }: Pick<Settings, "impact">): Carried[] =>
  answering(governing(node.force, impact)).flatMap(({ generation, opened }) =>
    (opened.ok ? opened.value.assets : [])
      .filter((asset) => asset.schema === schema)
      .map((asset) => ({ ...asset, package: generation.name, generation: generation.number })),
  );

/** Whether what came from a generation may still be used. Generation 0 is the distribution, which never ends. */
export function checkGeneration(generation: number, node: PolicyNode): Result<void> {
  if (generation === 0) return done;
  const { force, state, session } = node;
  const known = state.generations.find(({ number }) => number === generation);
  const what = `Generation ${generation}${known ? ` of ${known.name}` : ""}`;
  const deciding = { boundary: "package-use", source: known && `package:${known.name}` };
  const live = force.activations.find((one) => one.generation === known);
  if (!live)
    return known && liveGenerations(state, session).includes(known)
      ? refuse("policy/expired", `${what} has expired.`, deciding)
      : refuse("policy/revoked", `${what} has been revoked or replaced.`, deciding);
  if (force.safeMode) return refuse("extension/safe-mode", `${what} cannot be used in safe mode.`, deciding);
  return live.opened.ok ? done : live.opened;
}

/** The one document of a schema that active packages carry under a name. `kind` is what its id's key starts with. */
export function assetNamed(
  kind: string,
  schema: string,
  name: string,
  node: PolicyNode,
  settings: Pick<Settings, "impact">,
): Result<Carried> {
  const [found, rival] = assetsOf(schema, node, settings).filter(
    ({ document }) => isRecord(document) && document[`${kind}/id`] === name,
  );
  const boundary = `${kind}-load`;
  if (rival)
    return refuse("decision/ambiguous", `Several active packages carry a ${kind} named ${name}.`, {
      boundary,
      source: `package:${rival.package}`,
    });
  const recovery = `Give the ${kind} itself, or activate its package.`;
  return found
    ? ok(found)
    : refuse("identifier/invalid", `No active package carries a ${kind} of that name.`, { boundary, recovery });
}
