import * as v from "valibot";

/** An RFC 9457 problem. `type` and `title` name the kind of failure; `detail` gives this one's cause. */
export const Problem = v.looseObject({
  type: v.string(),
  title: v.string(),
  status: v.number(),
  detail: v.string(),
  instance: v.optional(v.string()),
  /** One next step. */
  recovery: v.optional(v.string()),
  /** True only if the identical request should be tried again. */
  retryable: v.optional(v.boolean()),
});
export type Problem = v.InferOutput<typeof Problem>;

/** The failed side of a `Result`. */
export interface Failure {
  ok: false;
  problem: Problem;
}

/** A failure that the model or the user can act on is a value. */
export type Result<T> = { ok: true; value: T } | Failure;

type Extensions = { recovery?: string; retryable?: boolean } & Record<string, unknown>;

const TYPE_PREFIX = "urn:fenceline:";

/** `kind` is a few hyphenated words, such as `edit-collision`. */
export function problem(status: number, kind: string, detail: string, extensions?: Extensions): Problem {
  const title = kind.charAt(0).toUpperCase() + kind.slice(1).replaceAll("-", " ");
  return { type: TYPE_PREFIX + kind, title, status, detail, ...extensions };
}

export const isKind = ({ type }: Problem, kind: string): boolean => type === TYPE_PREFIX + kind;

/** A success for a port to return. */
export const ok = <T>(value: T): Result<T> => ({ ok: true, value });

export const done: Result<void> = ok(undefined);

/** A failure for a port to return. `kind` is a few hyphenated words, and ends the problem's `type`. */
export const fail = (status: number, kind: string, detail: string, extensions?: Extensions): Failure => ({
  ok: false,
  problem: problem(status, kind, detail, extensions),
});

/** What the public API throws. The message is one line: the cause, then the fix. */
export class FencelineError extends Error {
  override readonly name = "FencelineError";
  readonly problem: Problem;

  constructor(cause: Problem) {
    super(cause.recovery ? `${cause.detail} ${cause.recovery}` : cause.detail);
    this.problem = cause;
  }
}

/** A failure for the public API to throw. */
export const refusal = (status: number, kind: string, detail: string, recovery?: string): FencelineError =>
  new FencelineError(problem(status, kind, detail, recovery === undefined ? undefined : { recovery }));

export function unwrap<T>(result: Result<T>): T {
  if (!result.ok) throw new FencelineError(result.problem);
  return result.value;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
