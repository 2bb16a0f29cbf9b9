import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Page } from "../../core/ports/connector.ts";
import type { Formats } from "../../core/ports/formats.ts";
import { mimetypeOf, SNIFF_BYTES } from "../../core/text/mimetypes.ts";
import { attempt } from "../system/errors.ts";
import { chunksOf, declaredType } from "./body.ts";
import type { Reply } from "./exchange.ts";
import type { Leash } from "./leash.ts";
import { SILENCE_MS, type WebOptions } from "./options.ts";
import { quote, remoteError, tooLarge } from "./problems.ts";

/** Enough of an error page to get past its head. */
const ERROR_BYTES = 64 * 1024;
/** HTML must declare its charset this early. */
const META_BYTES = 1024;
const CHARSET = /charset\s*=\s*["']?([\w.:-]+)/i;
const MEDIA = /^(image|audio|video|font)\/(?!svg)/;

/** The engine's name for a type, so that the matchers of its format apply. */
const KIN: [RegExp, string][] = [
  [/^application\/xhtml\+xml$/, "text/html"],
  [/^application\/x-ndjson$/, "application/jsonl"],
  [/^(text\/|application\/(?!x-ipynb).*\+)json$/, "application/json"],
  [/^(text\/|application\/.*\+)xml$/, "application/xml"],
  [/^(text|application)\/(x-)?yaml$/, "application/yaml"],
];

function mimetypeFor(reply: Reply): string {
  const declared = declaredType(reply);
  if (declared === "" || declared === "application/octet-stream") return mimetypeOf(reply.url.pathname);
  return KIN.find(([pattern]) => pattern.test(declared))?.[1] ?? declared;
}

/** The body, or its start once that is longer than `limit`. */
async function readBytes(
  reply: Reply,
  limit: number,
  leash: Leash,
  { silenceMs = SILENCE_MS }: WebOptions,
): Promise<Buffer> {
  const source = chunksOf(reply);
  const chunks: Uint8Array[] = [];
  for (let size = 0; size <= limit; ) {
    const next = await leash.within(silenceMs, source.next());
    if (next.done) break;
    chunks.push(next.value);
    size += next.value.byteLength;
  }
  return Buffer.concat(chunks);
}

function unreadable({ url, status }: Reply, what: string): Failure {
  return fail(
    415,
    "unreadable-type",
    `${url.host} answered ${status} with ${quote(what)}, which cannot be read as text.`,
    {
      recovery: "Ask for a text form of it, or fetch it with a command.",
    },
  );
}

function textOf(reply: Reply, mimetype: string, bytes: Buffer): Result<string> {
  const meta = mimetype === "text/html" ? bytes.toString("latin1", 0, META_BYTES).match(/<meta\b[^>]*/gi) : null;
  const charset = CHARSET.exec(`${reply.headers.get("content-type")} ${meta?.join(" ")}`)?.[1] ?? "utf-8";
  const decoder = attempt(() => new TextDecoder(charset));
  if (!decoder) return unreadable(reply, `the charset ${charset}`);
  // Unless it is streaming, Node 20 takes windows-1252 for Latin-1 and loses its quotes and dashes.
  const text = decoder.decode(bytes, { stream: true }) + decoder.decode();
  return text.slice(0, SNIFF_BYTES).includes("\0") ? unreadable(reply, declaredType(reply) || "binary data") : ok(text);
}

async function contentOf(reply: Reply, bytes: Buffer, formats: Formats): Promise<Result<Page["channels"]>> {
  const mimetype = mimetypeFor(reply);
  const projected = await formats.project(mimetype, bytes);
  if (projected) return projected.ok ? ok({ body: { mimetype: "text/plain", text: projected.value } }) : projected;

  const text = textOf(reply, mimetype, bytes);
  if (!text.ok) return text;
  const source = { mimetype, text: text.value };
  if (mimetype !== "text/html") return ok({ body: source });
  const markdown = await formats.readable(mimetype, source);
  return ok({ body: markdown === undefined ? source : { mimetype: "text/markdown", text: markdown }, html: source });
}

export const headerText = ({ status, url, headers }: Reply): string =>
  `${status} ${url.href}\n${Array.from(headers.entries(), ([name, value]) => `${name}: ${value}\n`).join("")}`;

/** The server's refusal, with the start of what it said. */
export async function refusalOf(reply: Reply, leash: Leash, options: WebOptions): Promise<Failure> {
  // The status is the answer, even if the explanation never arrives.
  const bytes = await readBytes(reply, ERROR_BYTES, leash, options).catch(() => Buffer.alloc(0));
  const content = await contentOf(reply, bytes, options.formats);
  const problem = remoteError(reply.url.host, reply.status, (content.ok && content.value.body?.text) || "");
  const wait = reply.headers.get("retry-after");
  if (wait) problem.recovery = `Wait before trying again: its Retry-After is ${quote(wait)}.`;
  return { ok: false, problem };
}

export async function pageOf(reply: Reply, leash: Leash, options: WebOptions): Promise<Result<Page>> {
  const { maxBytes, formats } = options;
  if (MEDIA.test(declaredType(reply))) return unreadable(reply, declaredType(reply));
  const oversized: Failure = { ok: false, problem: tooLarge(reply.url.host, maxBytes) };
  if (Number(reply.headers.get("content-length")) > maxBytes) return oversized;
  const bytes = await readBytes(reply, maxBytes, leash, options);
  if (bytes.length > maxBytes) return oversized;

  const content = await contentOf(reply, bytes, formats);
  if (!content.ok) return content;
  const header = { mimetype: "text/plain", text: headerText(reply) };
  return ok({ status: reply.status, channels: { ...content.value, header } });
}
