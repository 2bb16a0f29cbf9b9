import type { Bounds } from "../ports/sandbox.ts";

const KIB = 1024;
const MINUTE = 60_000;

const safety = (value: number, about: string) => ({ value, class: "boundary-safety", about }) as const;
const normative = (value: number, about: string) => ({ value, class: "normative", about }) as const;

/** The limits that nobody can move. Those of boundary safety hold before any policy runs. */
export const FIXED_LIMITS = {
  documentBytes: safety(256 * KIB, "One signed document, table or manifest"),
  documentDepth: safety(32, "How deeply its JSON nests"),
  packageBytes: safety(8 * KIB * KIB, "A package"),
  packageFiles: safety(64, "Files in a package"),
  tableRules: safety(512, "Rules in a table"),
  rulePredicates: safety(32, "Predicates in a rule"),
  guardsPerAnchor: safety(16, "Guards in force at one anchor"),
  guardCapabilities: safety(32, "Capabilities in a guard or a derived set"),
  offerBytes: safety(KIB * KIB, "An offer that goes to code"),
  evidenceItems: safety(256, "Evidence added to one offer"),
  producerOutputBytes: safety(64 * KIB, "What code may answer"),
  producerMemoryBytes: safety(32 * KIB * KIB, "The memory of a script or a module"),
  producerFuel: safety(1_000_000, "The steps of a script"),
  producerMs: safety(1_000, "One run of code"),
  hookMs: safety(8_000, "All the producers of one hook, reserved before any runs"),
  challengeMs: normative(5 * MINUTE, "How long a challenge stays fresh"),
  trialMs: normative(60 * MINUTE, "The longest trial"),
};

export const fixed = (name: keyof typeof FIXED_LIMITS): number => FIXED_LIMITS[name].value;

export const PRODUCER_BOUNDS: Bounds = {
  "wall-time-ms": fixed("producerMs"),
  "output-bytes": fixed("producerOutputBytes"),
  "memory-bytes": fixed("producerMemoryBytes"),
  fuel: fixed("producerFuel"),
};
