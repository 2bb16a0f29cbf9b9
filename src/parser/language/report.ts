import type { Diagnostic, Position } from "../types.ts";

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

export function placed({ severity, source, message, recovery }: Finding, { line, column }: Position): Diagnostic {
  const diagnostic: Diagnostic = { severity, source, line, column, message };
  if (recovery) diagnostic.recovery = recovery;
  return diagnostic;
}

export const isError = (finding: Finding): boolean => finding.severity === "error";

/** What is wrong with a value, and the form that works. */
export interface Fault {
  message: string;
  recovery: string;
}

export const isFault = (value: object): value is Fault => "recovery" in value;
