import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Formats } from "../../core/ports/formats.ts";
import { sha256 } from "../system/sha256.ts";
import { badDefinition, checkDefinitions } from "./checks.ts";
import type { HostFormat } from "./define.ts";
import { guarded } from "./guard.ts";
import { resultText } from "./results.ts";

type Projection = NonNullable<ReturnType<NonNullable<Formats["hosted"]>>>;

/** For each format, in characters. */
const KEPT_LENGTH = 16 * 2 ** 20;

async function convert(name: string, format: HostFormat, bytes: Uint8Array): Promise<Result<string>> {
  const reader = `The ${name} format`;
  // A copy, since libraries take over or change the buffer that they are given.
  const text = await guarded(reader, format, (signal) => format.text(new Uint8Array(bytes), { signal }));
  if (!text.ok) return fail(422, "unparsable-source", text.problem.detail, { recovery: "Inspect it with a command." });
  if (typeof text.value !== "string") return fail(500, "bad-result", `${reader} did not return a string.`);
  return resultText(reader, text.value);
}

/** Paging through a file, or searching it again, converts nothing twice. */
function projectionOf(name: string, format: HostFormat): Projection {
  const kept = new Map<string, string>();
  let length = 0;
  return {
    mimetype: format.mimetype ?? "text/plain",
    async project(bytes) {
      const key = await sha256(bytes);
      const known = kept.get(key);
      if (known !== undefined) return ok(known);
      const text = await convert(name, format, bytes);
      if (!text.ok || kept.has(key)) return text;
      kept.set(key, text.value);
      length += key.length + text.value.length;
      for (const [oldest, dropped] of kept) {
        if (length <= KEPT_LENGTH) break;
        kept.delete(oldest);
        length -= oldest.length + dropped.length;
      }
      return text;
    },
  };
}

/** `formats`, with the host's own ahead of them. Of two extensions that fit, the longer wins. */
export function withHostFormats(formats: Formats, own: Record<string, HostFormat>): Result<Formats> {
  const checked = checkDefinitions("format", own);
  if (!checked.ok) return checked;
  const claims = new Map<string, Projection>();
  for (const [name, format] of Object.entries(own)) {
    const projection = projectionOf(name, format);
    for (const extension of new Set(format.extensions.map((written) => written.toLowerCase()))) {
      if (claims.has(extension))
        return badDefinition("format", name, `shares ${extension} with another`, "Give each extension to one format.");
      claims.set(extension, projection);
    }
  }
  if (claims.size === 0) return ok(formats);
  const longestFirst = [...claims].sort(([a], [b]) => b.length - a.length);
  return ok({
    ...formats,
    hosted: (path) => longestFirst.find(([extension]) => path.toLowerCase().endsWith(extension))?.[1],
  });
}
