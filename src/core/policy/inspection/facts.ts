import { plural } from "../../text/characters.ts";
import type { DecisionEntry, Entry, RefusalEntry, SettingEntry, Signing, Source } from "./entries.ts";
import { meaningOf } from "./refusals.ts";
import { valueWords } from "./settings.ts";
import { signerOf, written } from "./words.ts";

/** One line of an explanation. With a `ref`, it can be explained in its turn. */
export interface Fact {
  label: string;
  text: string;
  ref?: string;
}

const fact = (label: string, value: unknown, ref?: string): Fact[] =>
  value === undefined ? [] : [{ label, text: written(value), ref }];

const linked = (label: string, ref: string | undefined): Fact[] => fact(label, ref, ref);

const each = (values: object = {}): Fact[] => Object.entries(values).flatMap(([label, value]) => fact(label, value));

const signing = (signed: Signing | undefined): Fact[] =>
  signed
    ? [
        ...fact("signed", `by ${signerOf(signed)} at ${signed.at}`, signed.key && signed.operator),
        ...fact("reason", signed.reason),
      ]
    : [];

const cited = (label: string, source: Source | undefined): Fact[] => [
  ...fact(label, source?.name, source?.kind === "unknown" ? undefined : source?.ref),
  ...signing(source?.signed),
];

const place = ({ at, workspace, worker }: RefusalEntry | DecisionEntry): Fact[] =>
  each({ when: at ?? "now, against all work", workspace, worker });

function settingFacts({ about, value, source, by, merge, range, layers, ...setting }: SettingEntry): Fact[] {
  return [
    ...each({ value: valueWords(value), source }),
    ...cited("set by", by),
    ...each({ about, class: setting.class, merge, range: range?.join(" to ") }),
    ...layers.flatMap((layer) => {
      const scope = layer.scope ? `, for ${layer.scope}` : "";
      const text = `${valueWords(layer.value)} from ${layer.by?.name ?? layer.source}${scope}`;
      return fact("layer", text, layer.by?.ref);
    }),
  ];
}

const refusalFacts = (refusal: RefusalEntry): Fact[] => [
  ...refusal.sources.flatMap((source) => cited("source", source)),
  ...fact("code", `${refusal.code}: ${meaningOf(refusal)}`, refusal.code),
  ...fact("decision", refusal.decision?.summary, refusal.decision?.ref),
  ...place(refusal),
  ...fact("retry", refusal.retryable ? "may succeed later" : undefined),
];

/** An entry in words, which the command line and the console both show. */
export function factsOf(entry: Entry): Fact[] {
  switch (entry.kind) {
    case "setting":
      return settingFacts(entry);
    case "fixed-limit":
      return each({ value: entry.value, source: entry.source, about: entry.about, class: entry.class });
    case "defaults":
      return fact("digest", entry.digest);
    case "refusal":
      return refusalFacts(entry);
    case "refusal-code":
      return [
        ...each({ status: entry.status, recorded: entry.count }),
        ...fact("last", entry.last?.summary, entry.last?.ref),
        ...(entry.last?.sources ?? []).flatMap((source) => cited("source", source)),
      ];
    case "envelope":
    case "guard":
    case "derived-set":
    case "registry-selection":
    case "attention-budget":
      return [
        ...each({ state: entry.state, revision: entry.revision, ...entry.terms, expires: entry.expiresAt }),
        ...linked("generation", entry.generation),
        ...signing(entry.signed),
      ];
    case "generation":
      return [
        ...each({ state: entry.state, "in force here": entry.inForce ? "yes" : "no", expires: entry.expiresAt }),
        ...linked("cause", entry.code),
        ...signing(entry.signed),
        ...fact("package", entry.package, entry.producers.length > 0 ? entry.package : undefined),
        ...entry.producers.flatMap(({ name, summary, ref }) => fact("producer", `${name}: ${summary}`, ref)),
      ];
    case "producer":
      return [
        ...linked("hook", entry.hook),
        ...each({ backend: entry.backend, mode: entry.mode, priority: entry.priority }),
        ...linked("generation", entry.generation),
      ];
    case "package":
      return [
        ...each({ state: entry.state, version: entry.version, authors: entry.authors, installed: entry.installedAt }),
        ...linked("cause", entry.code),
      ];
    case "transition":
      return fact("state", entry.state);
    case "operator":
    case "trust-root":
      return fact("key", entry.key);
    case "safe-mode":
      return signing(entry.signed);
    case "damage":
      return [...linked("cause", entry.code), ...fact("way out", "fenceline policy safe-mode")];
    case "decision":
      return [
        ...linked("hook", entry.hook),
        ...entry.contributions.flatMap(({ ref, summary }) => fact("producer", `${ref}: ${summary}`)),
        ...place(entry),
        ...each({ context: entry.context, offer: entry.offer }),
      ];
    case "hook":
      return [
        ...each({ about: entry.about, class: entry.class }),
        ...entry.producers.flatMap((producer) => cited("producer", producer)),
        ...fact("last decision", entry.last?.summary ?? "none is recorded", entry.last?.ref),
        ...fact("fields", entry.fields),
      ];
    case "security-notice":
      return [...linked("code", entry.code), ...each({ source: entry.source, first: entry.at, count: entry.count })];
    case "attention":
      return [
        ...cited("budget", entry.budget),
        ...fact("prompts left", entry.use?.remaining),
        ...fact(entry.use?.available ? "available until" : "unavailable until", entry.use?.until),
        ...(entry.use?.groups ?? []).flatMap(({ group, members, ...open }) =>
          fact("group", `${group}: ${plural(members.length, "request")} for ${open.class}`),
        ),
        ...fact("security lane", `${entry.security.shown} shown, ${entry.security.counted} counted`),
        ...entry.security.notices.flatMap(({ summary, ref }) => fact("notice", summary, ref)),
      ];
    case "registry":
    case "peer":
      return each(entry.terms);
  }
}
