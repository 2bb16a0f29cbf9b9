import * as v from "valibot";
import { FencelineError, type Problem, problem, refusal } from "../../core/contracts/result.ts";
import { clip } from "../../core/text/characters.ts";

/** Whatever was thrown, as a Problem. A bug's own message may quote anything, so a client is not given it. */
export const problemOf = (error: unknown): Problem =>
  error instanceof FencelineError
    ? error.problem
    : problem(500, "server-fault", "The server failed.", { recovery: "Its log says where." });

/** A Problem less what only the operator should see. */
export const forClient = ({ stack: _stack, holder: _holder, ...shown }: Problem): Problem => shown as Problem;

export function problemResponse(cause: Problem): Response {
  const headers = new Headers({ "content-type": "application/problem+json" });
  if (cause.status === 401) headers.set("www-authenticate", "Bearer");
  if (cause.retryable) headers.set("retry-after", "1");
  // 499 is a loop's status, and no HTTP client knows it.
  const status = cause.status < 400 || cause.status === 499 ? 409 : cause.status;
  return new Response(JSON.stringify({ ...forClient(cause), status }), { status, headers });
}

/** A refusal that will pass. */
export const unavailable = (kind: string, detail: string, recovery = "Send the request again shortly."): Problem =>
  problem(503, kind, detail, { recovery, retryable: true });

/** A client's value as its schema reads it, or else a 400 that names the first fault. `name` is where the value is. */
export function checked<S extends v.GenericSchema>(
  schema: S,
  value: unknown,
  name: string,
  recovery: string,
): v.InferOutput<S> {
  const parsed = v.safeParse(schema, value, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  const place = clip([name, v.getDotPath(issue)].filter(Boolean).join("."), 200);
  const isStranger = issue.type === "strict_object" && issue.expected === "never";
  const fault = isStranger ? "is not a known field" : issue.input === undefined ? "is missing" : undefined;
  throw refusal(400, "bad-request", `${place} ${fault ?? `is not valid: ${clip(issue.message, 200)}`}.`, recovery);
}
