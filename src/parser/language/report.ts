import type { Diagnostic } from "../types.ts";

/** A diagnostic placed by its offset in the source. */
export type Finding = Omit<Diagnostic, "line" | "column"> & { at: number };

export const advisory = (at: number, message: string): Finding => ({
  at,
  severity: "warning",
  source: "parser",
  message,
});

export const hardError = (at: number, source: Diagnostic["source"], message: string, recovery: string): Finding => ({
  at,
  severity: "error",
  source,
  message,
  recovery,
});

export const isError = (finding: Finding): boolean => finding.severity === "error";

/** What is wrong with a value, and the form that works. */
export interface Fault {
  message: string;
  recovery: string;
}

export const isFault = (value: object): value is Fault => "recovery" in value;
