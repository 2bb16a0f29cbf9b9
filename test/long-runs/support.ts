import type { Engine, EngineOptions, HistoryScope, Run, RunEvent, RunOptions } from "fenceline";
import type { ScriptedReply, SeenPacket } from "fenceline/testing";
import { answer, converse, project } from "../support/harness.ts";
import { type ModelServerOptions, modelServer, type Wire } from "../support/model-server.ts";
import { scratch, type Tree } from "../support/scratch.ts";

export const WIRES: Wire[] = ["openai", "anthropic"];

/** Models whose prices and windows the catalog has. */
export const MODELS = { openai: "openai/gpt-4o", anthropic: "anthropic/claude-sonnet-4-5" };

/** Numbered lines of about forty characters. */
export const prose = (count: number, word = "line") =>
  Array.from({ length: count }, (_, index) => `${word} ${index + 1} of some text that fills the room\n`).join("");

/** Options for a plain folder, which is quicker to set up than a checkout. */
export const plain = (tree: Tree, settings: EngineOptions["settings"] = {}) => ({
  root: scratch(tree),
  settings: { git: false, include: ["**"], ...settings },
});

export const tokensOf = ({ system, user }: Pick<SeenPacket, "system" | "user">, bytesPerToken = 4) =>
  Math.ceil((Buffer.byteLength(system) + Buffer.byteLength(user)) / bytesPerToken);

/** A reply that reports its prompt's tokens. */
export const counted = (text: string, packet: SeenPacket, bytesPerToken = 4): ScriptedReply => ({
  text,
  usage: { inputTokens: tokensOf(packet, bytesPerToken), outputTokens: 10 },
});

export const costing = (text: string, amount: string): ScriptedReply => ({
  text,
  cost: { kind: "charged", amount: { amount, currency: "USD" }, source: "test" },
});

/** The rows of a packet, by address. */
export function rowsOf(packet: string) {
  const log = packet.slice(0, packet.lastIndexOf("\n\n## Worker\n"));
  const rows = log.split(/\n\n(?=### log:)/).slice(1);
  return Object.fromEntries(
    rows.map((text) => {
      const [heading, ...rest] = text.split("\n");
      const facts = rest[0]?.startsWith("{") ? JSON.parse(rest.shift() as string) : {};
      const [, address, weight] = /^### log:\/\/\/(\S+).* · (\d+)$/.exec(heading) as string[];
      const numbers = rest.map((line) => Number.parseInt(line, 10));
      return [address, { text, weight: Number(weight), facts, body: rest.join("\n"), numbers }];
    }),
  );
}

export const sectionOf = (packet: string, title: string) =>
  packet
    .split("\n\n## ")
    .find((section) => section.startsWith(`${title}\n`))
    ?.slice(title.length + 1);

export const budgetOf = (packet: string) => Number(/^tokensActiveMax: (\d+)$/m.exec(packet)?.[1]);

let firstWeight: number | undefined;

/** A window whose budget leaves about this much weight free in the first packet of `play`, however long the card is. */
export async function windowWithRoom(room: number) {
  firstWeight ??= 2 * tokensOf((await play({}, [answer()])).model.packets[0]);
  return { contextWindow: Math.round(((firstWeight + room) * 4) / 3) };
}

export const turnOf = (packet: string) => Number(/This is turn \d+\/(\d+)\.$/m.exec(packet)?.[1]);

export const kindOf = (problem?: { type: string }) => problem?.type.replace("urn:fenceline:", "");

/** A run's events and its result. */
export async function watch<Output>(run: Run<Output>, onEvent?: (event: RunEvent<Output>) => unknown) {
  const events: RunEvent<Output>[] = [];
  for await (const event of run) {
    events.push(event);
    onEvent?.(event);
  }
  const notices = events.flatMap((event) => (event.type === "notice" ? event.notice : []));
  return { events, notices, result: await run.result };
}

/** A workspace whose model is a scripted server. */
export async function served(
  tree: Tree,
  { settings, storage, ...options }: ModelServerOptions & Pick<EngineOptions, "settings" | "storage">,
) {
  const server = await modelServer(options);
  const model = MODELS[options.wire ?? "openai"];
  const setup = await project(tree, {
    ...plain(tree, { model, baseUrl: server.url, providerBackoffMs: 1, ...settings }),
    storage: storage ?? ":memory:",
  });
  const start = (run?: RunOptions) => setup.workspace.run("Do the task.", { proposals: "accept", ...run });
  return { ...setup, server, requests: server.requests, start };
}

export async function digestOf(engine: Engine, scope?: HistoryScope) {
  const files: Record<string, string> = {};
  for await (const { name, text } of engine.digest(scope)) files[name] = text;
  return files;
}

/** Runs a scripted model to its end in a plain folder. With no survey, turn zero is always the same three rows. */
export async function play(
  tree: Tree,
  script: Parameters<typeof converse>[1],
  { settings, ...options }: Parameters<typeof converse>[2] = {},
) {
  return converse(tree, script, { ...plain(tree, { filesItems: 0, ...settings }), ...options });
}
