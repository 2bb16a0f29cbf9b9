import type { LogRow, LoopSummary } from "../../core/api.ts";
import { boundary, clip } from "../../core/text/characters.ts";
import type { Message } from "./input.ts";
import type { AguiEvent } from "./stream.ts";

/** The official client refuses an event of 10 MB. */
const ROW_CHARS = 256 * 1024;
/** A client sends every tool result back with each run, so those are kept short. */
const RESULT_CHARS = 2_000;

export interface ToolCall {
  id: string;
  name: string;
  args: unknown;
  result?: unknown;
}

/** A row as it goes over the wire. */
export const wireRow = <Row extends Pick<LogRow, "body">>(row: Row): Row =>
  row.body && row.body.text.length > ROW_CHARS
    ? { ...row, body: { text: clip(row.body.text, ROW_CHARS) }, clipped: true }
    : row;

export const tailOf = (text: string, length: number): string =>
  text.slice(boundary(text, Math.max(0, text.length - length)));

/** The model's own operations. The rest arrived, or are the engine's. */
export const isByModel = ({ origin, op }: LogRow): boolean => origin === undefined && op !== "attempt";

/** A reply to the user, or the final answer. A final KILL with no body stands on the last reply. */
const isSpeech = ({ op, operands, pattern, status }: LogRow): boolean =>
  (op === "SEND" || op === "KILL") && !operands && !pattern && status === 200;

/** What a row is to a chat: words, a tool call, or nothing. */
export function partOf(row: LogRow): { text: string } | { call: ToolCall } | undefined {
  const { address: id, op: name, operands, pattern, status, facts, problem, body } = row;
  if (!isByModel(row)) return undefined;
  if (isSpeech(row)) return body?.text.trim() ? { text: body.text } : undefined;
  const result = { status, problem, facts, text: body && clip(body.text, RESULT_CHARS) };
  return { call: { id, name, args: { operands, pattern }, result } };
}

const resultOf = ({ id, result }: ToolCall) => ({ toolCallId: id, role: "tool", content: JSON.stringify(result) });

export function callEvents(call: ToolCall): AguiEvent[] {
  const { id: toolCallId, name, args, result } = call;
  return [
    { type: "TOOL_CALL_START", toolCallId, toolCallName: name },
    { type: "TOOL_CALL_ARGS", toolCallId, delta: JSON.stringify(args) },
    { type: "TOOL_CALL_END", toolCallId },
    ...(result === undefined
      ? []
      : [{ type: "TOOL_CALL_RESULT", messageId: `${toolCallId}#result`, ...resultOf(call) }]),
  ];
}

export const textEvents = (messageId: string, text: string): AguiEvent[] => [
  { type: "TEXT_MESSAGE_START", messageId, role: "assistant" },
  { type: "TEXT_MESSAGE_CONTENT", messageId, delta: text },
  { type: "TEXT_MESSAGE_END", messageId },
];

function messagesOf(row: LogRow): object[] {
  const part = partOf(row);
  if (!part) return [];
  if ("text" in part) return [{ id: row.address, role: "assistant", content: part.text }];
  const { id, name, args } = part.call;
  return [
    {
      id,
      role: "assistant",
      toolCalls: [{ id, type: "function", function: { name, arguments: JSON.stringify(args) } }],
    },
    { id: `${id}#result`, ...resultOf(part.call) },
  ];
}

/** Every prompt of a conversation, by its `prompt:///` address. One that came with no id goes by that address. */
function promptsOf(loops: readonly LoopSummary[]): Map<string, { id: string; text: string; loop: number }> {
  return new Map(
    loops.flatMap(({ loop, prompts }) =>
      prompts.map(({ id, text }, index) => {
        const address = `prompt:///${loop}/${index + 1}`;
        return [address, { id: id ?? address, text, loop }] as const;
      }),
    ),
  );
}

/** A conversation as AG-UI messages, under the ids that its events gave them. */
export function snapshotOf(log: readonly LogRow[], loops: readonly LoopSummary[]): object[] {
  const prompts = promptsOf(loops);
  const untold = new Map([...prompts.values()].map((prompt) => [prompt.id, prompt]));
  const tell = (id = ""): object[] => {
    const prompt = untold.get(id);
    return prompt && untold.delete(id) ? [{ id, role: "user", content: prompt.text }] : [];
  };
  const told = log.flatMap((row) =>
    row.origin === "user" ? tell(prompts.get(row.operands?.[0] ?? "")?.id) : row.op === "ops" ? [] : messagesOf(row),
  );
  // A prompt has no row until a turn takes it in.
  return [...told, ...[...untold.keys()].flatMap(tell)];
}

/**
 * What is new in a client's messages, and the loop that the last known one went to. A client resends them all. Where
 * none is known, the history is not this conversation's, and only its closing words count.
 */
export function readMessages(
  messages: readonly Message[],
  loops: readonly LoopSummary[],
): { prompt?: { id: string; text: string }; loop?: number } {
  const known = new Map([...promptsOf(loops).values()].map(({ id, loop }) => [id, loop]));
  const lastKnown = messages.findLastIndex(({ id, role }) => role === "user" && known.has(id));
  const from = lastKnown >= 0 ? lastKnown : messages.findLastIndex(({ role }) => role === "assistant");
  const fresh = messages.slice(from + 1).filter((message) => message.role === "user");
  const id = fresh.at(-1)?.id;
  return {
    prompt: id === undefined ? undefined : { id, text: fresh.map(({ content }) => content).join("\n\n") },
    loop: known.get(messages[lastKnown]?.id ?? ""),
  };
}
