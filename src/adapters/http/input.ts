import * as v from "valibot";
import { CapabilityPolicy } from "../../core/authority/policy.ts";
import { isRecord, parseJson } from "../../core/contracts/json.ts";
import { refusal } from "../../core/contracts/result.ts";
import { EFFORTS } from "../../core/ports/provider.ts";
import { ProposalPolicy, SETTINGS } from "../../core/settings/settings.ts";
import { checked } from "./problems.ts";

/** Much deeper, and a value could be parsed but not written out again. */
const MAX_DEPTH = 64;
/** Layers of policy multiply when they are combined. */
const [MAX_ONLY, MAX_DENY] = [16, 64];

export const Name = v.pipe(v.string(), v.nonEmpty(), v.maxLength(256));
export const Path = v.pipe(v.string(), v.nonEmpty(), v.maxLength(4096));

export const ClientPolicy = v.pipe(
  CapabilityPolicy,
  v.check(
    ({ only = [], deny = [] }) => only.length <= MAX_ONLY && deny.length <= MAX_DENY,
    `At most ${MAX_ONLY} selectors in only, and ${MAX_DENY} in deny`,
  ),
);

/** What a client may ask of a new loop. */
export const Terms = v.strictObject({
  policy: v.optional(v.strictObject({ proposals: v.optional(ProposalPolicy), capabilities: v.optional(ClientPolicy) })),
  maxTurns: v.optional(SETTINGS.maxTurns.wrapped),
  maxCostUsd: v.optional(SETTINGS.maxCostUsd.wrapped),
  maxTokens: v.optional(SETTINGS.maxTokens.wrapped),
  grant: v.optional(v.pipe(Name, v.startsWith("~", "A derived set's name starts with ~"))),
  effort: v.optional(v.picklist(EFFORTS)),
  selector: v.optional(Name),
  childSelector: v.optional(Name),
  openPaths: v.optional(v.pipe(v.array(Path), v.maxLength(64))),
});
export type Terms = v.InferOutput<typeof Terms>;

/** `forwardedProps.plurnk`. */
export const Props = v.strictObject({
  workspace: v.optional(Name),
  root: v.optional(Path),
  mode: v.optional(v.picklist(["sync", "watch"])),
  action: v.optional(v.looseObject({ kind: Name })),
  cancelOnDisconnect: v.optional(v.boolean()),
  ...Terms.entries,
});
export type Props = v.InferOutput<typeof Props>;

const UserText = v.pipe(
  v.union([v.string(), v.array(v.object({ type: v.literal("text"), text: v.string() }))], "Only text can be sent"),
  v.transform((content) => (typeof content === "string" ? content : content.map(({ text }) => text).join("\n"))),
);

const Message = v.variant("role", [
  v.object({ id: Name, role: v.literal("user"), content: UserText }),
  v.object({
    id: v.string(),
    role: v.picklist(["assistant", "tool", "system", "developer", "reasoning", "activity"]),
    content: v.optional(v.unknown()),
  }),
]);
export type Message = v.InferOutput<typeof Message>;

const ResumeEntry = v.object({
  interruptId: Name,
  status: v.picklist(["resolved", "cancelled"]),
  payload: v.optional(v.unknown()),
});
export type ResumeEntry = v.InferOutput<typeof ResumeEntry>;

const RunInput = v.object({
  threadId: Name,
  runId: Name,
  state: v.optional(v.unknown()),
  messages: v.optional(v.array(Message), []),
  resume: v.optional(v.array(ResumeEntry), []),
  forwardedProps: v.nullish(v.object({ plurnk: v.optional(Props, {}) }), {}),
});
/** The parts of AG-UI's run input that mean something here. */
export type RunInput = v.InferOutput<typeof RunInput>;

const isDeeperThan = (value: unknown, depth: number): boolean =>
  typeof value === "object" &&
  value !== null &&
  (depth === 0 || Object.values(value).some((item) => isDeeperThan(item, depth - 1)));

/** Reads no more than the limit. Hono's `bodyLimit` will not do: it fails on a chunked body under @hono/node-server. */
export async function readBody({ headers, body }: Request, limit: number): Promise<string> {
  if (!/^application\/json\s*(;|$)/i.test(headers.get("content-type") ?? ""))
    throw refusal(415, "not-json", "The body is not declared as JSON.", "Send `Content-Type: application/json`.");
  const recovery = "Leave out earlier messages, which the server has, or raise maxRequestBytes.";
  const tooLarge = (): Error => refusal(413, "body-too-large", `The body is over ${limit} bytes.`, recovery);
  if (Number(headers.get("content-length")) > limit) throw tooLarge();

  const decoder = new TextDecoder();
  let [text, bytes] = ["", 0];
  try {
    // Cancelling the body would close the connection that the refusal has to go back on.
    for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
      bytes += chunk.length;
      if (bytes > limit) break;
      text += decoder.decode(chunk, { stream: true });
    }
  } catch {
    throw refusal(400, "bad-request", "The body broke off.", "Send it again.");
  }
  if (bytes > limit) throw tooLarge();
  return text;
}

export function readInput(body: string): RunInput {
  const recovery = "Send an AG-UI run input; the `discover` action gives the schema of forwardedProps.plurnk.";
  const json = parseJson(body);
  if (!isRecord(json)) throw refusal(400, "bad-request", "The body is not a JSON object.", recovery);
  if (isDeeperThan(json, MAX_DEPTH))
    throw refusal(400, "bad-request", `The body is nested more than ${MAX_DEPTH} deep.`, "Flatten it.");

  const input = checked(RunInput, json, "", recovery);
  const { action, mode } = input.forwardedProps.plurnk;
  if ([action, mode, input.resume[0]].filter(Boolean).length > 1)
    throw refusal(400, "bad-request", "A run has at most one of action, mode and resume.", "Send them one by one.");
  return input;
}
