/** Servers agree on few error codes, so these read their words. */

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

function firstNumber(patterns: RegExp[], text: string): number | undefined {
  const plain = text.replace(/(?<=\d),(?=\d{3}\b)/g, "");
  return patterns.map((pattern) => Number(pattern.exec(plain)?.[1])).find((size) => size > 0);
}

export const OVERFLOW = anyOf(
  /context[_ ](?:length|window|size)[_ ](?:has been |was |is )?exceeded/,
  /exceed_context_size/,
  /(?:exceed|greater than|longer than|larger than|overflow).{0,60}context[_ ](?:length|window|size|limit)/,
  /context window exceeds/,
  /context length of only/,
  /maximum (?:context|prompt|model|input) length/,
  /(?:prompt|input) (?:is )?too (?:long|large)/,
  /input token count/,
  /too large for model/,
  /reduce the length/,
  /too many (?:input )?tokens/,
  /exceed(?:s|ed).{0,30}token limit/,
  /tokens? (?:count of \d+ )?exceeds? the (?:configured )?limit/,
  /`max_new_tokens` must be <=/,
);

/** Comes with a rate limit's status, but no amount of waiting makes the request fit. */
export const NEVER_FITS = /request too large/i;

const WINDOW = [
  /"n_ctx":\s*(\d+)/,
  /tokens > (\d+) maximum/i,
  /\d+ \+ \d+ > (\d+)/,
  /(\d+) maximum context length/i,
  /maximum (?:context|prompt|model|input) length (?:is|of) \(?(\d+)/i,
  /context (?:length|window|size|limit) (?:is |of )?(?:only )?\(?(\d+)/i,
  /tokens allowed \(?(\d+)/i,
  /`max_new_tokens` must be <= (\d+)/,
  /\blimit(?: of|:)? (\d+)/i,
];

/** The window that an overflow error states. */
export const windowIn = (text: string): number | undefined => firstNumber(WINDOW, text);

const OUTPUT_LIMIT = [
  /max_tokens: \d+ > (\d+)/,
  /supports at most (\d+) completion tokens/,
  /max_(?:completion_)?tokens`? must be less than or equal to `?(\d+)/,
  /range of max_tokens (?:is|should be) \[1, (\d+)\]/i,
];

/** The limit that a server states when it was asked for too long a reply. */
export const outputLimitIn = (text: string): number | undefined => firstNumber(OUTPUT_LIMIT, text);

export const NO_CREDIT = anyOf(
  /insufficient[_ ](?:quota|balance|credits?|funds)/,
  /credit balance/,
  /(?:out of|all available|any) credits/,
  /billing_(?:error|hard_limit|not_active)/,
  /(?:spend|spending|usage|key)[_ ]limit/,
);

/** Said both of spent credit and of a limit a minute. Only the second comes with a time to wait. */
export const OVER_QUOTA = /exceeded your current quota|quota exceeded/i;

/** Some servers answer a wrong key with a 400. */
export const WRONG_KEY = /(?:invalid|incorrect)[_ ](?:x-)?api[-_ ]key|api[_ ]key[_ ](?:not valid|invalid)/i;

type Header = (name: string) => string | null | undefined;

const decimal = (text: string | null | undefined): number | undefined =>
  text && /^\d{1,12}(?:\.\d+)?$/.test(text) ? Number(text) : undefined;

/** How long the server asks us to wait: in a header, as seconds or a date, or else in its message. */
export function waitIn(header: Header, text: string): number | undefined {
  const milliseconds = decimal(header("retry-after-ms"));
  if (milliseconds !== undefined) return Math.ceil(milliseconds);

  const given = header("retry-after") ?? "";
  const seconds = decimal(given) ?? decimal(/(?:retry|try again) in ([\d.]+)s\b/i.exec(text)?.[1]);
  if (seconds !== undefined) return Math.ceil(seconds * 1000);

  // `Date.parse` finds a date in almost anything, "-1" included.
  const date = given.endsWith("GMT") ? Date.parse(given) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - Date.now());
}
