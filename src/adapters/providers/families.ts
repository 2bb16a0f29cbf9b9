/** What a model's name tells about it, whichever provider serves it. */

export const isClaude = (model: string): boolean => /(?:^|[/.])claude-/.test(model);

/** Up to Claude 4.5, thinking takes a token budget instead of an effort. */
export const thinksOnBudget = (model: string): boolean => /claude-(?:[23]|[a-z]+-4(?![-.][6-9]))/.test(model);

/** From GPT 5.6, a prompt is cached only at breakpoints. */
export function cachesAtBreakpoints(model: string): boolean {
  const [, major = "0", minor = "0"] = /(?:^|[/:])gpt-(\d)(?:\.(\d+))?(?!\d)/.exec(model) ?? [];
  return Number(major) > 5 || (major === "5" && Number(minor) >= 6);
}

/** These refuse to have their reasoning turned off. */
export const alwaysReasons = (model: string): boolean => /gpt-oss|gemini-(?:2\.5-pro|[3-9])/.test(model);

const SMALL_OUTPUTS: [family: RegExp, tokens: number][] = [
  [/gpt-3\.5|gpt-4(?:$|-)|claude-(?:2|3-[a-z])/, 4096],
  [/claude-3[-.]5|gemini-(?:1|2\.0)|deepseek-chat|gemma|llama/, 8192],
  [/gpt-4o/, 16_384],
];

/**
 * A reply size that a hosted model can be expected to accept. The catalog has no output limits, and asking for more
 * than a model's limit is an error, so this errs low.
 */
export const safeOutputLimit = (model: string): number =>
  SMALL_OUTPUTS.find(([family]) => family.test(model))?.[1] ?? 32_000;
