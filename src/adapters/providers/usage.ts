import type { Usage } from "../../core/contracts/accounting.ts";
import { known } from "./fields.ts";

/** As a server reported them. `input` includes both cache counts, and `output` includes `reasoning`. */
export interface TokenCounts {
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
  reasoning?: number;
}

function inputDetails({ input, cacheRead, cacheWrite }: TokenCounts): Usage["inputTokenDetails"] {
  if (input === undefined || (cacheRead === undefined && cacheWrite === undefined)) return undefined;
  const noCacheTokens = input - (cacheRead ?? 0) - (cacheWrite ?? 0);
  return noCacheTokens < 0
    ? undefined
    : known({ noCacheTokens, cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite });
}

const outputDetails = ({ output, reasoning }: TokenCounts): Usage["outputTokenDetails"] =>
  output === undefined || reasoning === undefined || reasoning > output
    ? undefined
    : { textTokens: output - reasoning, reasoningTokens: reasoning };

/** Details that contradict their total are dropped. Undefined if nothing was reported. */
export function normalUsage(reported: TokenCounts): Usage | undefined {
  // No prompt is empty: these zeros come from a server that does not count.
  const counts = reported.input === 0 ? { output: reported.output || undefined } : reported;
  const { input, output } = counts;
  return known({
    inputTokens: input,
    outputTokens: output,
    totalTokens: input === undefined || output === undefined ? undefined : input + output,
    inputTokenDetails: inputDetails(counts),
    outputTokenDetails: outputDetails(counts),
  });
}
