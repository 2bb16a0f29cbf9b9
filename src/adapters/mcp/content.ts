import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { isRecord } from "../../core/contracts/json.ts";

/** Shorter base64 outside a block's own `data` may be an id or a key, which a model needs. */
const LONGEST_BASE64 = 4096;

const sizeOf = (base64: string): string => `(${Buffer.byteLength(base64, "base64")} bytes, not shown)`;

function withoutBytes(this: unknown, key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  const isPayload = isRecord(this) && ((key === "data" && "mimeType" in this) || (key === "blob" && "uri" in this));
  return isPayload || (value.length > LONGEST_BASE64 && !/[^\w+/=]/.test(value)) ? sizeOf(value) : value;
}

export const asJson = (value: unknown): string => JSON.stringify(value, withoutBytes, 1);

export const blockText = (block: ContentBlock): string => (block.type === "text" ? block.text : asJson(block));

/** Structured content usually repeats the blocks, and is left out unless it is too long to be a mere escaped copy. */
export function toolText({ content, structuredContent }: CallToolResult): string {
  const text = content.map(blockText).join("\n");
  if (structuredContent === undefined) return text;
  if (text === "") return asJson(structuredContent);
  const saysMore = JSON.stringify(structuredContent, withoutBytes).length > 2 * text.length + 32;
  return saysMore ? `${text}\n${asJson(structuredContent)}` : text;
}
