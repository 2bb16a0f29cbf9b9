import * as v from "valibot";
import { CapabilityPolicy } from "../authority/policy.ts";
import { IMPACTS, USUAL_IMPACT } from "../contracts/impact.ts";
import { EFFORTS } from "../ports/provider.ts";

const atLeast = (least: number, expected: string) =>
  v.pipe(v.number(expected), v.safeInteger(expected), v.minValue(least, expected));
const oneOf = <const T extends readonly string[]>(options: T) => v.picklist(options, `one of ${options.join(", ")}`);

const Count = atLeast(0, "a whole number");
const Positive = atLeast(1, "a whole number from 1");
const Limit = atLeast(-1, "a whole number, or -1 for no limit");
const PositiveLimit = v.pipe(Limit, v.notValue(0, "a whole number from 1, or -1 for no limit"));
const Flag = v.boolean("true or false");
const Text = v.string("text");
const Name = v.pipe(Text, v.nonEmpty("text that is not empty"));
const Names = v.array(Name, "a list of strings");
const Globs = v.array(v.pipe(Name, v.maxLength(4096, "a glob of at most 4,096 characters")), "a list of strings");
const Definitions = v.record(Name, v.unknown(), "an object of definitions by name");
const Share = v.pipe(v.number("a number"), v.gtValue(0, "above 0"), v.maxValue(1, "at most 1"));
const Url = v.pipe(Text, v.regex(/^https?:\/\/\S+$/, "an http:// or https:// URL"));
const Origin = v.pipe(
  Text,
  v.regex(/^[a-z][\w+.-]*:\/\/[^\s/*]+$/, "an origin with no path or *, such as https://app.example"),
);
const Dollars = v.pipe(
  v.union([v.number(), v.string()], "an amount in US dollars"),
  v.transform(String),
  v.regex(/^\d+(\.\d+)?$/, "an amount in US dollars, such as 2.50"),
);

const Price = v.pipe(v.number("a number"), v.minValue(0, "from 0"), v.maxValue(1e6, "dollars for a million tokens"));

const Endpoint = v.strictObject({
  name: Name,
  baseUrl: Url,
  apiKey: v.optional(Text),
  contextWindow: v.optional(Positive),
  location: v.optional(oneOf(["local", "remote"])),
  parameters: v.optional(Positive),
  price: v.optional(v.strictObject({ input: Price, output: Price })),
});
/** A model as data: a name, or an OpenAI-compatible endpoint. */
export const ModelSpec = v.union([Name, Endpoint], "provider/name, an alias, or { name, baseUrl }");
export type ModelSpec = v.InferOutput<typeof ModelSpec>;

const Peer = v.pipe(
  v.strictObject({
    key: v.pipe(Text, v.regex(/^ed25519:[0-9a-f]{64}$/, "the node key that `fenceline policy posture` prints there")),
    url: v.optional(v.pipe(Url, v.url("a URL"), v.regex(/^[^?#@]*$/, "a URL with no user, query or fragment"))),
    acceptModified: v.optional(Flag, false),
    revoked: v.optional(Names, []),
    capabilities: v.optional(CapabilityPolicy),
    root: v.optional(v.pipe(Text, v.regex(/^([A-Za-z]:)?[\\/]/, "an absolute path"))),
  }),
  v.check(({ root, capabilities }) => !root || Boolean(capabilities), "given `capabilities` along with its `root`"),
);
const Peers = v.pipe(
  v.record(v.pipe(Text, v.regex(/^[A-Za-z0-9][\w-]{0,29}$/, "named by up to 30 letters, digits, _ and -")), Peer),
  v.check(
    (peers) => new Set(Object.values(peers).map(({ key }) => key)).size === Object.keys(peers).length,
    "peers that each have a key of their own",
  ),
);

/** Whether effects are put to a person, carried out or refused. */
export const ProposalPolicy = oneOf(["review", "accept", "reject"]);
export type ProposalPolicy = v.InferOutput<typeof ProposalPolicy>;

/** `boundary-safety` guards the host before any policy runs. `federated` also binds work that is done for a peer. */
export type LimitClass = "normative" | "boundary-safety" | "federated" | "operational";

/** How a later layer's value meets an earlier one's. Only with `replace` can it allow more. */
export type Merge = "min" | "max" | "union" | "intersect" | "replace";

const LOCAL = { class: "operational" as LimitClass, merge: "replace" as Merge };

const setting = <const S extends v.GenericSchema>(schema: S, value: v.InferInput<S> & {}, about: string) =>
  Object.assign(v.optional(schema, value), { about }, LOCAL);
const unset = <const S extends v.GenericSchema>(schema: S, about: string) =>
  Object.assign(v.optional(schema), { about }, LOCAL);

const merging = <D extends object>(merge: Merge, declared: D): D => Object.assign(declared, { merge });
const safety = <D extends object>(declared: D): D => Object.assign(declared, { class: "boundary-safety" });

/** An axis of an operator's envelope, which may set it anywhere in its safe `range`. */
const axis = <D extends object>(kind: LimitClass, range: readonly [number, number], declared: D) =>
  Object.assign(declared, { class: kind, merge: "min" as Merge, range });

const MIB = 1024 * 1024;

const SECRET_GLOBS = [
  ...[".env", ".env.*", "*.env", "!*.example", "!*.sample", "!*.template", "!example.env", "!sample.env"],
  ...["*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"],
  ...[".netrc", ".git-credentials", ".pgpass", ".pypirc", "*.jks", "*.tfstate", "*.tfstate.backup"],
];

/** Every setting, once. Validation, `--set`, the variables and the table in the docs all come from here. */
export const SETTINGS = {
  model: unset(ModelSpec, "The model: `provider/name`, an alias, or `{ name, baseUrl }`"),
  baseUrl: unset(Url, "Where `model` is served, if not at its provider's usual address"),
  contextWindow: unset(Positive, "The window of `model` in tokens, where it is not known or should be smaller"),
  effort: setting(oneOf(EFFORTS), "adaptive", "How hard the model reasons"),
  aliases: setting(v.record(Name, ModelSpec, "an object of models by name"), {}, "Short names for models"),
  fallbacks: setting(v.array(ModelSpec, "a list of models"), [], "Models tried in order while `model` is failing"),
  childModel: unset(ModelSpec, "The model for delegated work, if not `model`"),
  outputReserve: unset(
    Positive,
    "Tokens kept for the response. Unset: the model's limit, at most a quarter of its window",
  ),
  providerTimeoutMs: setting(PositiveLimit, 600_000, "How long a provider may stay silent"),
  providerBackoffMs: setting(
    Positive,
    5_000,
    "The first wait after a provider fails. It doubles, up to twelve times this",
  ),
  providerRecoveryMs: setting(Limit, 900_000, "How long to keep retrying before the loop parks"),

  proposals: setting(ProposalPolicy, "review", "Who decides on effects"),
  proposalTimeoutMs: unset(Positive, "How long a proposal waits for its decision"),
  capabilities: merging(
    "intersect",
    setting(CapabilityPolicy, {}, "What operations may do: `{ only?, deny? }`, each a list of selectors"),
  ),
  effectPolicy: setting(
    v.array(oneOf(["host", "read", "pure"])),
    ["host"],
    "The effects that are proposed. `host` always is",
  ),
  maxLiveWorkers: setting(PositiveLimit, 32, "Workers that may be unfinished at once in a workspace"),
  branchDelegation: setting(Flag, false, "Whether a child may be given a git branch of its own"),
  maxTurns: axis("federated", [1, 1e6], setting(PositiveLimit, -1, "Model turns a loop may take")),
  maxCostUsd: axis("federated", [0, 1e6], unset(Dollars, "What a loop and all below it may spend")),
  maxTokens: axis(
    "federated",
    [1, 1e12],
    setting(PositiveLimit, -1, "Tokens that a loop and all below it may send and receive"),
  ),
  maxChildren: axis("federated", [0, 1e4], setting(Limit, -1, "Workers that a loop may start")),
  maxDepth: axis("federated", [0, 64], setting(Limit, -1, "Generations of workers below a conversation")),
  maxCommands: axis("federated", [0, 1e4], setting(Limit, -1, "Actions a turn may run")),
  loopTimeoutMs: axis(
    "federated",
    [1, 30 * 86_400_000],
    setting(PositiveLimit, 86_400_000, "How long a loop may run, less time parked or waiting for a person"),
  ),
  maxStrikes: setting(PositiveLimit, 6, "Fruitless turns in a row that end a loop"),
  minCycles: setting(v.pipe(atLeast(2, "from 2 to 8"), v.maxValue(8, "from 2 to 8")), 3, "Repeats that make a cycle"),
  maxCyclePeriod: setting(
    v.pipe(Positive, v.maxValue(8, "at most 8")),
    4,
    "The longest block of turns that counts as a cycle",
  ),
  emissionAttempts: setting(
    Positive,
    3,
    "Responses tried for one packet before the model is told why they were refused",
  ),
  outputAttempts: setting(Positive, 3, "Answers tried against a run's `output` schema"),

  impact: merging(
    "max",
    setting(
      oneOf(IMPACTS),
      USUAL_IMPACT,
      "How much harm work here could do. A `critical` effect always goes to a person",
    ),
  ),
  impacts: setting(
    v.record(Name, oneOf(IMPACTS), "an object of classes by name"),
    {},
    "Higher classes for some effects, by operation, executor or `server/tool`",
  ),
  maxGuardsPerAnchor: axis("operational", [0, 16], setting(Count, 16, "Guards that may be in force at one anchor")),
  allowLooseSignedFiles: setting(Flag, false, "Whether policy may be imported as loose signed files"),
  looseRoots: setting(Names, [], "The folders that they may come from"),

  include: setting(Globs, [], "Globs of files that are members although git does not track them"),
  exclude: merging("union", setting(Globs, [], "Globs of files that are never members")),
  secretGlobs: setting(Globs, SECRET_GLOBS, "Excluded like `exclude`; a leading `!` makes an exception"),
  git: merging("min", setting(Flag, true, "Whether git is run at all")),
  gitMembership: setting(Flag, true, "Whether tracked files are members"),
  repositoryWide: setting(Flag, false, "Whether tracked files above the root are members, read-only"),
  fileCreateScope: merging("min", setting(oneOf(["none", "root", "namespace"]), "root", "Where files may be created")),
  membersModelScope: merging(
    "min",
    setting(oneOf(["none", "root", "namespace"]), "none", "Where a model may change which files are members"),
  ),
  maxFileBytes: axis(
    "operational",
    [1, 100 * MIB],
    setting(v.pipe(Positive, v.maxValue(100 * MIB, "at most 104857600")), 100 * MIB, "The largest file read"),
  ),
  matchTimeoutMs: safety(setting(PositiveLimit, 10_000, "How long a pattern may run on one text")),
  embedder: unset(
    v.pick(Endpoint, ["name", "baseUrl", "apiKey"]),
    "`{ name, baseUrl, apiKey? }` of an embeddings endpoint, for `~`",
  ),
  maxEmbedBytes: setting(Limit, 262_144, "The largest text that gets vectors"),

  previewLines: setting(Positive, 100, "Lines, or FIND results, in a page"),
  previewChars: setting(Positive, 12_000, "Characters in a page"),
  promptShare: setting(Share, 0.25, "How much of the context newly arrived prompts may take"),
  anchorContext: setting(Count, 2, "Neighbours on each side that go into a line's anchor"),
  receiptContext: setting(Count, 2, "Lines shown on each side of a change"),
  errorDetailChars: setting(Positive, 512, "How much of a Problem's detail the model sees"),
  filesItems: setting(Limit, -1, "Items in the opening survey of the root: -1 is one page, 0 is no survey"),
  policy: setting(Text, "", "Standing rules for the model, in the system message"),
  operatorNotes: setting(Text, "", "Background for the model, in the system message"),
  recap: setting(Text, "", "A reminder at the end of every packet"),

  mcpServers: setting(Definitions, {}, "MCP servers by name, as in the usual `mcpServers` JSON"),
  agents: setting(Definitions, {}, "Remote A2A agents by name"),
  warmMs: setting(Limit, 900_000, "How long an idle workspace keeps its tool connections"),
  warmMax: setting(Limit, 2, "How many idle workspaces keep theirs"),
  webHosts: setting(Names, [], "Hosts that may be read from without asking; `*.example.com` covers those below it"),
  allowPrivateNetwork: setting(Flag, false, "Whether web addresses may lead to loopback, private or link-local hosts"),

  sandbox: setting(oneOf(["auto", "workspace", "off"]), "auto", "How commands are confined"),
  sandboxHosts: setting(Names, [], "The hosts that commands may reach when `sandbox` is `workspace`"),
  execConcurrency: setting(PositiveLimit, 12, "Commands and tool calls that run at once in a workspace"),
  settleMs: setting(Count, 5_000, "How long a turn waits for a command that it started"),
  pollBaseMs: setting(Positive, 60_000, "When a parked loop first wakes to look at a running command"),
  pollSteps: setting(Count, 8, "How many times that wait doubles"),
  killGraceMs: setting(Count, 2_000, "How long a stopped command has before it is forced"),
  maxStreamBytes: safety(
    setting(Positive, 8 * MIB, "Output kept for each channel of a command: its start and its end"),
  ),
  envAllow: setting(
    Names,
    ["PATH", "HOME", "USER", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_*"],
    "The variables that commands receive. Provider keys never pass",
  ),

  host: setting(Name, "127.0.0.1", "The address that the server listens on. Any but loopback needs `token`"),
  port: setting(v.pipe(Count, v.maxValue(65_535, "at most 65535")), 1066, "The server's port; 0 takes a free one"),
  token: unset(
    v.pipe(Text, v.regex(/^[!-~]+$/, "printable ASCII with no spaces")),
    "The bearer token of the server. Unset: `serve` makes one up",
  ),
  allowRoots: setting(Names, [], "Folders in and under which clients may root workspaces"),
  allowHosts: setting(Names, [], "Names that the server answers to, besides localhost, IP addresses and `publicUrl`'s"),
  allowOrigin: setting(v.array(Origin, "a list of origins"), [], "Origins whose pages may call the server"),
  cancelOnDisconnect: setting(Flag, false, "Whether a client that hangs up cancels its loop"),
  maxRequestBytes: safety(setting(Positive, 16 * MIB, "The largest request body")),
  maxRequests: safety(setting(Positive, 2_000, "Requests that may be open at once")),
  maxRuns: setting(Positive, 1_000, "Runs that clients may have under way at once, watched or not"),
  maxTenantWorkspaces: setting(Limit, 1_000, "Workspaces that one tenant may have"),
  heartbeatMs: setting(Positive, 5_000, "How often an event stream shows that it is alive"),
  slowReaderMs: setting(Positive, 30_000, "How long a client may leave a full stream unread before it is ended"),
  drainMs: setting(Count, 5_000, "How long a server that is stopping waits for work to finish"),

  peers: setting(Peers, {}, "The nodes that this one trusts, by name: `{ key, url?, … }`"),
  peerRecoveryMs: setting(Count, 60_000, "How long to keep asking a peer that does not answer before its room waits"),

  leaseMs: setting(atLeast(100, "a whole number from 100"), 10_000, "How long a dead process keeps its workspace"),
  storageRecoveryMs: setting(Limit, 900_000, "How long work waits for a database that cannot be reached"),
  publicUrl: unset(Url, "Where other instances on the same database can reach this one"),
  checkoutId: unset(Name, "Stands for the identity of every checkout, where their inode numbers do not last"),
  requiemTokens: setting(Positive, 16_384, "The output allowance of a requiem"),
  requiemRetryTokens: setting(Positive, 32_768, "The allowance of its one retry"),
};

/** Every setting, checked and with its default filled in. */
export const Settings = v.object(SETTINGS);
export type Settings = v.InferOutput<typeof Settings>;
/** Settings as a caller gives them: every one is optional. */
export type SettingsInput = v.InferInput<typeof Settings>;
/** The name of a setting. */
export type SettingName = keyof typeof SETTINGS;

/** A limit as a number to compare with: -1 and unset mean none. */
export const limitOf = (value: number | undefined): number => (value === undefined || value < 0 ? Infinity : value);
