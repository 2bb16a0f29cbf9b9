import { IMPACTS } from "../../../../core/contracts/impact.ts";
import type { Command } from "../../command.ts";
import type { Flag, FlagName } from "../../flags.ts";
import { VIEW_COMMANDS } from "./views.ts";

const flags: FlagName[] = ["db", "set", "json"];

const KEY = { key: { value: "FILE", about: "Your key (default: operator.key in the config folder)" } };
const SIGNED = { reason: { value: "TEXT", about: "Why, for whoever asks later" }, ...KEY };
const TERM = { expires: { value: "WHEN", about: "After 30m, 12h or 7d, at 2030-01-31T18:00Z, or never" }, ...SIGNED };
const YES = { yes: { about: "Do not ask at a terminal" } };
const NAME = {
  name: { value: "NAME", about: "The package's name, unless policy.json gives one (default: the folder's)" },
};
const ENVELOPE = {
  name: { value: "NAME", about: "Which envelope (default: default). All apply, and the lowest wins" },
};

const several = (value: string, about: string, choices?: readonly string[]): Flag => ({
  value,
  about,
  choices,
  repeats: true,
});

const PRODUCERS = {
  advisory: several("FILE", "Leave this producer out when it fails"),
  required: several("FILE", "Refuse when this producer fails, whatever the package suggests"),
  priority: several("FILE=N", "Ask producers with a higher number first"),
  ...NAME,
};
const PLAN = {
  class: { value: "CLASS", about: "The highest class of workspace that it governs", choices: IMPACTS },
  ...PRODUCERS,
};

const packages = () => import("./packages.ts");
const declarations = () => import("./declarations.ts");
const registry = () => import("./registry.ts");
const operators = () => import("./operators.ts");

export const POLICY: Command = {
  about: "Set signed rules that can choose and narrow, but never grant",
  examples: ["policy init", "policy activate ./rules", "policy envelope set maxTurns=40", "policy revoke rules"],
  commands: {
    init: {
      about: "Make your key, and enrol it as the database's first operator",
      flags,
      ownFlags: KEY,
      load: async () => (await operators()).init,
    },
    pack: {
      words: "FOLDER",
      about: "Check a folder and sign it, as NAME.package",
      flags,
      ownFlags: {
        out: { value: "FILE", about: "Write the package here" },
        loose: { about: "Sign each file in place, as FILE.sig" },
        ...NAME,
        ...KEY,
      },
      load: async () => (await packages()).pack,
    },
    install: {
      words: "FILE",
      about: "Verify a package and store it. It does nothing until it is activated",
      flags,
      ownFlags: { loose: { about: "Import a folder of signed files, from under looseRoots" }, ...NAME },
      load: async () => (await packages()).install,
    },
    plan: {
      words: "PACKAGE",
      about: "Show what activating a folder, a file, or an installed name or digest would do",
      flags,
      ownFlags: { ...PLAN, ...KEY },
      load: async () => (await packages()).plan,
    },
    activate: {
      words: "PACKAGE",
      about: "Put it in force, packing and installing it first if need be",
      flags,
      ownFlags: { plan: { value: "DIGEST", about: "Only if this is still the plan" }, ...PLAN, ...YES, ...TERM },
      examples: ["policy activate ./rules --expires 7d", "policy activate rules.package --advisory score.json"],
      load: async () => (await packages()).activate,
    },
    try: {
      words: "PACKAGE [-- command…]",
      about: "Run another command, or the conversation, with a package in force for it alone",
      flags,
      ownFlags: {
        for: { value: "SPAN", about: "How long the trial lasts (default: 15m; at most 1h)" },
        ...PRODUCERS,
        ...SIGNED,
      },
      examples: ['policy try ./rules -- run "Explain src/"', "policy try ./rules --for 1h -- serve"],
      load: async () => (await import("./trial.ts")).trial,
    },
    revoke: {
      words: "NAME",
      about: "End an active package, a declaration or a key. A package's digest uninstalls it",
      flags,
      ownFlags: SIGNED,
      load: async () => (await declarations()).revoke,
    },
    rollback: {
      words: "NAME",
      about: "Go back to the package that this one replaced",
      flags,
      ownFlags: TERM,
      load: async () => (await packages()).rollback,
    },
    envelope: {
      about: "Bind limits that no flag, setting or run option can exceed",
      commands: {
        set: {
          words: "[NAME=VALUE…]",
          about: "Bind these limits, and keep the rest of the envelope as it is",
          flags,
          ownFlags: {
            drop: several("NAME", "Stop binding this limit"),
            operation: several("KIND", "Only for loop, child, program, passage or room-turn; or all"),
            class: several("CLASS", "Only for workspaces of this class; or all", IMPACTS),
            ...ENVELOPE,
            ...TERM,
          },
          examples: ["policy envelope set maxTurns=40 maxCostUsd=2", "policy envelope set --drop maxTurns"],
          load: async () => (await import("./envelope.ts")).setEnvelope,
        },
        revoke: {
          about: "End the envelope",
          flags,
          ownFlags: { ...ENVELOPE, ...SIGNED },
          load: async () => (await declarations()).revokeEnvelope,
        },
      },
    },
    guard: {
      about: "Restrict capabilities, bound effects or raise their class",
      commands: {
        set: {
          words: "NAME",
          about: "Set a guard, in place of any of that name",
          flags,
          ownFlags: {
            at: {
              value: "ANCHOR",
              about: "package-activation, capability-use, command-execution, model-selection or agent-effect-admission",
            },
            allow: several("CAPABILITY", "Only these pass the anchor; or none"),
            "max-files": { value: "N", about: "Files in one effect" },
            "max-bytes": { value: "N", about: "Bytes in one effect" },
            "max-effects": { value: "N", about: "Effects in one loop" },
            raise: { value: "CLASS", about: "Raise effects to this class, and so to a person", choices: IMPACTS },
            ...TERM,
          },
          examples: [
            "policy guard set on-site --at model-selection --allow location:local",
            "policy guard set small --max-files 5",
          ],
          load: async () => (await declarations()).setGuard,
        },
        revoke: {
          words: "NAME",
          about: "End a guard",
          flags,
          ownFlags: SIGNED,
          load: async () => (await declarations()).revokeGuard,
        },
      },
    },
    derive: {
      about: "Name a set of capabilities that `run --grant` is held to",
      commands: {
        set: {
          words: "~NAME CAPABILITY…",
          about: "Declare a set, in place of any of that name",
          flags,
          ownFlags: {
            guard: { value: "NAME", about: "It lasts only while this guard lists all of them" },
            room: several("ID", "Only in these rooms"),
            schema: several("NAME", "Only for these output schemas"),
            ...TERM,
          },
          examples: ["policy derive set reader access:observe"],
          load: async () => (await declarations()).setDerived,
        },
        revoke: {
          words: "~NAME",
          about: "End a set, and with it the loops that run under it",
          flags,
          ownFlags: SIGNED,
          load: async () => (await declarations()).revokeDerived,
        },
      },
    },
    attention: {
      about: "Say when, and how often, a person may be asked",
      commands: {
        set: {
          about: "Set the budget, in place of the whole of any earlier one",
          flags,
          ownFlags: {
            max: { value: "N", about: "Prompts in each span (default: 20)" },
            per: { value: "SPAN", about: "That span, which rolls (default: 1h)" },
            hours: several("DAYS,FROM-TO", "When you may be asked, such as mon-fri,09:00-18:00 (default: always)"),
            zone: { value: "ZONE", about: "The time zone of those hours (default: this machine's)" },
            away: several("TIME/TIME", "Do not ask between these two times"),
            available: several("TIME/TIME", "Ask between these, whatever the hours, unless away"),
            outside: { value: "WHAT", about: "Out of hours: defer (the default) or deny", choices: ["defer", "deny"] },
            overflow: {
              value: "WHAT",
              about: "Past --max: defer (the default), group or deny",
              choices: ["defer", "group", "deny"],
            },
            timeout: { value: "SPAN", about: "How long a prompt waits for its answer (default: 1h)" },
            repeat: { value: "SPAN", about: "How soon the same thing may be asked again (default: 60s)" },
            group: { value: "N", about: "Requests that may share a prompt (default: 10)" },
            only: several("KIND", "Budget only effect-consent, or only question", ["effect-consent", "question"]),
            ...TERM,
          },
          examples: ["policy attention set --max 10 --per 1h --hours mon-fri,09:00-18:00 --zone Europe/Warsaw"],
          load: async () => (await import("./attention.ts")).setAttention,
        },
        revoke: {
          about: "End the budget",
          flags,
          ownFlags: SIGNED,
          load: async () => (await declarations()).revokeAttention,
        },
      },
    },
    registry: {
      about: "Choose which executors, effect adapters, fan-in strategies, roles and overlays may be used",
      commands: {
        list: {
          words: "[DOMAIN]",
          about: "List the entries, and what refuses any",
          flags,
          load: async () => (await registry()).listEntries,
        },
        set: {
          words: "DOMAIN",
          about: "Narrow executor, effect-adapter, fan-in, role or overlay, in place of any earlier choice",
          flags,
          ownFlags: {
            only: several("REF", "Only these entries; or none"),
            deny: several("REF", "Not these entries"),
            ...TERM,
          },
          examples: ["policy registry set executor --only sh,jq", "policy registry set effect-adapter --deny web-read"],
          load: async () => (await registry()).setRegistry,
        },
        revoke: {
          words: "DOMAIN",
          about: "Enable all of its entries again",
          flags,
          ownFlags: SIGNED,
          load: async () => (await registry()).revokeRegistry,
        },
      },
    },
    ...VIEW_COMMANDS,
    posture: {
      about: "Print this node's key, and what it tells its peers of its build, limits and entries",
      flags,
      load: async () => (await import("./posture.ts")).posture,
    },
    trust: {
      words: "KEY",
      about: "Accept packages that this public key has signed",
      flags,
      ownFlags: { operator: { about: "Make it an operator's too, with all your rights" }, ...KEY },
      load: async () => (await operators()).trust,
    },
    "safe-mode": {
      words: "[on|off|reset]",
      about: "Stop asking packages and set damaged records aside; go back; or revoke all policy",
      choices: ["on", "off", "reset"],
      flags,
      ownFlags: { ...YES, ...SIGNED },
      load: async () => (await operators()).safeMode,
    },
  },
};
