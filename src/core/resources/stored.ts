import type { Job } from "../contracts/pace.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { AnchoredLines } from "../text/anchors.ts";
import { weightOf } from "../text/characters.ts";
import { BOM, bytesAfterBom, withoutBom } from "../text/encoding.ts";
import { mimetypeOf } from "../text/mimetypes.ts";
import { Outline } from "../text/outline.ts";
import { type Resource, type Stored, unknownChannel, type World } from "./resource.ts";

const BODY = "body";
const READABLE = "readable";

/** A resource that is only text: a log row, a prompt, a command's output. */
export function textResource(
  address: string,
  text: string | Outline,
  world: World,
  mimetype = "text/markdown",
): Resource {
  const lines = new AnchoredLines(text, address, world.settings.anchorContext);
  return { address, mimetype, channel: BODY, lines, anchored: false };
}

const textOf = (stored: Stored): string | Outline => stored.outline ?? withoutBom(stored.text ?? "");

export const isText = (stored: Pick<Stored, "text" | "outline">): boolean =>
  stored.outline?.isExact ?? stored.text !== undefined;

/** Content whose text is decoded only if it is asked for. */
export function* outlined(content: Omit<Stored, "text" | "outline">): Job<Stored> {
  const body = bytesAfterBom(content.bytes);
  const outline = content.binary ? undefined : yield* Outline.of(body);
  return {
    ...content,
    outline,
    get text() {
      return outline?.isExact ? (body === content.bytes ? "" : BOM) + outline.text : undefined;
    },
  };
}

/** A file or entry that is known to be text. */
export function storedText(stored: Stored, world: World): Resource {
  const { address } = stored;
  return { ...textResource(address, textOf(stored), world, mimetypeOf(address)), anchored: true, stored };
}

/** A file or entry as text that an edit can be computed from. */
export function editable(stored: Stored, world: World): Result<Resource> {
  const { address } = stored;
  if (isText(stored)) return ok(storedText(stored, world));
  if (stored.binary) return binary(address);
  return fail(415, "not-utf8", `${address} is not valid UTF-8, and editing it as text would damage its other bytes.`, {
    recovery: "Convert it first (iconv), or change it with a command.",
  });
}

const binary = (address: string): Result<never> =>
  fail(415, "binary", `${address} holds NUL bytes or a binary format, so it is binary or UTF-16 and not UTF-8 text.`, {
    recovery: "It can be copied, moved or deleted whole, or inspected with a command.",
  });

/** A channel of a file or entry, for reading. */
export async function present(stored: Stored, channel: string | undefined, world: World): Promise<Result<Resource>> {
  const { address, bytes } = stored;
  const hosted = world.formats.hosted?.(address);
  const mimetype = hosted?.mimetype ?? mimetypeOf(address);
  const projected = await (hosted?.project(bytes) ?? world.formats.project(mimetype, bytes));
  if (projected && !projected.ok) return projected;
  if (!projected && stored.binary) return binary(address);

  const body = textResource(address, projected?.value ?? textOf(stored), world, mimetype);
  const readable = await world.formats.readable(mimetype, body.lines);
  if (channel === READABLE && readable !== undefined) {
    const channels = { [BODY]: weightOf(body.lines.length) };
    return ok({ ...textResource(`${address}#${channel}`, readable, world), channel, channels });
  }
  if (channel && channel !== BODY)
    return unknownChannel(address, channel, readable === undefined ? [BODY] : [BODY, READABLE]);

  const lossy = !projected && !isText(stored);
  return ok({
    ...body,
    anchored: !projected && !lossy,
    channels: readable === undefined ? undefined : { [READABLE]: weightOf(readable.length) },
    facts: lossy ? { encoding: "not UTF-8: some bytes are shown as \uFFFD, and it cannot be edited" } : undefined,
    stored,
  });
}
