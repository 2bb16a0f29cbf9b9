import type { Publication } from "../../../../core/api.ts";
import { type Invocation, withEngine } from "../../invocation.ts";
import { print, printJson } from "../../terminal.ts";

function describe({ posture, declaration }: Publication): string {
  const limits = Object.entries(declaration.limits).map(([name, value]) => `${name}=${value}`);
  const rows = [
    ["node key", posture["node/key"]],
    ["baseline", posture["baseline/modified"] ? "modified: peers refuse it unless they set acceptModified" : "stock"],
    ["implementation", posture["implementation/profile"]],
    ["build", posture["build/digest"]],
    ["classification", posture["limit-classification/digest"]],
    ["boundary", posture["boundary-profile/digest"]],
    ["attestation", posture["attestation/strength"]],
    ["valid until", posture["expires-at"]],
    ["limits", limits.join(" ") || "none"],
    ...declaration["semantic-entries"].map((entry) => [
      entry.domain,
      `${entry["entry/ref"]}, revision ${entry.revision}, ${entry.digest}`,
    ]),
  ];
  return rows.map(([name = "", value]) => `${name.padEnd(16)}${value}`).join("\n");
}

export async function posture(invocation: Invocation): Promise<number> {
  const publication = await withEngine(invocation, async (engine) => (await engine.federation()).posture());
  if (invocation.flags.json) printJson(publication);
  else print(describe(publication));
  return 0;
}
