import { parseArgs } from "node:util";
import { FencelineError, problem } from "../../core/contracts/result.ts";

export interface Flag {
  /** What its value is called in the help. A flag with none is a switch. */
  value?: string;
  about: string;
  /** The setting that it sets. */
  setting?: string;
  repeats?: boolean;
  /** What the shell offers for its value. */
  choices?: readonly string[];
}

export type FlagValues = Record<string, string | string[] | boolean | undefined>;

export const FLAGS = {
  root: { value: "DIR", about: "The checkout to work on (default: here)" },
  db: { value: "PATH", about: "The database, as a path or a libSQL server's URL" },
  workspace: { value: "NAME", about: "Use this workspace" },
  rebind: { about: "The workspace's checkout was restored or copied: bind it to the one that is here" },
  continue: { about: "Use the root's last workspace instead of a new one" },
  model: {
    value: "NAME",
    about: "provider/name, an alias, or with --base-url the server's name for it",
    setting: "model",
  },
  "base-url": { value: "URL", about: "An OpenAI-compatible server, ending in /v1", setting: "baseUrl" },
  "context-window": { value: "TOKENS", about: "The model's window", setting: "contextWindow" },
  effort: {
    value: "LEVEL",
    about: "off, adaptive, low, medium or high",
    setting: "effort",
    choices: ["off", "adaptive", "low", "medium", "high"],
  },
  approve: {
    value: "WHO",
    about: "review (ask me), accept or reject",
    setting: "proposals",
    choices: ["review", "accept", "reject"],
  },
  "read-only": { about: "Allow no writes and no commands, and teach the model none" },
  "max-turns": { value: "N", about: "Stop after this many model turns", setting: "maxTurns" },
  "max-cost": { value: "USD", about: "Stop before spending more than this", setting: "maxCostUsd" },
  "max-tokens": { value: "N", about: "Stop before using more tokens than this", setting: "maxTokens" },
  grant: { value: "~NAME", about: "Allow nothing outside this capability set of the operator's" },
  include: { value: "GLOB", about: "Also see these files, tracked or not", setting: "include", repeats: true },
  exclude: { value: "GLOB", about: "Never see these files", setting: "exclude", repeats: true },
  set: { value: "NAME=VALUE", about: "Any setting", repeats: true },
  port: { value: "N", about: "The port to listen on (default: 1066; 0 takes a free one)", setting: "port" },
  host: { value: "ADDRESS", about: "Where to listen (default: 127.0.0.1). Any wider needs a token", setting: "host" },
  token: { value: "TEXT", about: "The bearer token (default: a new one). FENCELINE_TOKEN is safer", setting: "token" },
  "allow-root": {
    value: "DIR",
    about: "Let clients root workspaces in and under this folder",
    setting: "allowRoots",
    repeats: true,
  },
  replay: { value: "FILE", about: "Play a recording in place of a model" },
  json: { about: "Write JSON, one item a line" },
  after: { value: "LOOP/TURN", about: "Put back what the turns after this one wrote" },
  worker: { value: "NAME", about: "Only this worker; `client` is the one that runs `do`" },
  all: { about: "Every workspace in the database" },
  requiem: { about: "Also ask the model what helped and what got in its way (this costs money)" },
  revoke: { about: "Take back that prefix, or that web host" },
  "older-than": { value: "DAYS", about: "Only workspaces not used for this long" },
  provider: { value: "NAME", about: "Only this provider's models" },
  ready: { about: "Only models whose key is set" },
  tier: { value: "TIER", about: "model (the default), program or client", choices: ["model", "program", "client"] },
  executor: { value: "NAME", about: "An executor besides sh", repeats: true },
  help: { about: "Show this" },
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;
export type Flags = {
  [Name in FlagName]?: (typeof FLAGS)[Name] extends { repeats: true }
    ? string[]
    : (typeof FLAGS)[Name] extends { value: string }
      ? string
      : boolean;
};

export const flagOf = (name: FlagName): Flag => FLAGS[name];

export const misuse = (detail: string, recovery?: string): FencelineError =>
  new FencelineError(problem(400, "usage", detail, { recovery }));

/** Some shells take `~name` for a home folder, so the tilde may be left out. */
export const derivedName = (typed: string): string => typed.replace(/^~?/, "~");

export const shortName = (command: string): string => command.replace(/^fenceline /, "");

/** `command` is as it is typed, such as `fenceline run`. */
export function readFlags(
  args: string[],
  command: string,
  allowed: Record<string, Flag>,
): { values: FlagValues; words: string[] } {
  const options = Object.fromEntries(
    Object.entries(allowed).map(([name, { value, repeats = false }]) => {
      return [
        name,
        { type: value ? "string" : "boolean", multiple: repeats, ...(name === "help" && { short: "h" }) } as const,
      ];
    }),
  );
  // Not strict, so that the messages are ours and the same on every runtime.
  const { values, positionals, tokens } = parseArgs({
    args,
    options,
    allowPositionals: true,
    strict: false,
    tokens: true,
  });
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const recovery = `See \`${command} --help\`.`;
    if (!Object.hasOwn(options, token.name))
      throw misuse(
        `\`${shortName(command)}\` has no flag ${token.rawName}.`,
        `${recovery} Words after -- are not flags.`,
      );
    const value = allowed[token.name]?.value;
    const isMissing = !token.value || (!token.inlineValue && token.value.startsWith("--"));
    if (value && isMissing) throw misuse(`${token.rawName} needs a value.`, `Write ${token.rawName} ${value}.`);
    if (!value && token.value !== undefined) throw misuse(`${token.rawName} takes no value.`, recovery);
  }
  return { values: values as FlagValues, words: positionals };
}
