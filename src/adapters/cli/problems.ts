import { FencelineError, messageOf, type Problem } from "../../core/contracts/result.ts";

/** For a Problem that policy caused: its code, where it was refused and by what, to follow its message. */
export const citation = ({ code, boundary, source }: Problem): string =>
  code && boundary ? ` [${code} at ${boundary}${source ? `, by ${source}` : ""}]` : "";

/** The cause, then the fix. */
export const problemText = (problem: Problem): string => new FencelineError(problem).message + citation(problem);

export const errorText = (error: unknown): string =>
  error instanceof FencelineError ? problemText(error.problem) : messageOf(error);
