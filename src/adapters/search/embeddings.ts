import { createFetch, type FetchError } from "ofetch";
import * as v from "valibot";
import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import type { Embedder } from "./options.ts";
import { cancelled } from "./problems.ts";

const Embeddings = v.object({
  data: v.array(v.object({ index: v.optional(v.number(), 0), embedding: v.pipe(v.array(v.number()), v.nonEmpty()) })),
});
const Refusal = v.object({ error: v.union([v.string(), v.object({ message: v.string() })]) });

const TEXTS_PER_REQUEST = 32;
const TIMEOUT_MS = 120_000;

function failure({ name, apiKey }: Embedder, cause: string, retryable: boolean): Failure {
  const shown = oneLine(clip(apiKey ? cause.replaceAll(apiKey, "…") : cause, 300)).replace(/\.$/, "");
  return fail(retryable ? 503 : 502, "embedder-failed", `The embedder ${name} ${shown}.`, {
    recovery: retryable ? "Try again, or search with a regex." : "Check the embedder setting, or search with a regex.",
    retryable,
  });
}

function refusal(embedder: Embedder, { status, data }: FetchError): Failure {
  if (status === undefined) return failure(embedder, "did not answer", true);
  const said = v.is(Refusal, data) ? `: ${typeof data.error === "string" ? data.error : data.error.message}` : "";
  return failure(embedder, `answered ${status}${said}`, status === 429 || status >= 500);
}

/** A vector for each text, in order. */
export async function embed(
  embedder: Embedder,
  fetcher: typeof fetch,
  texts: string[],
  signal: AbortSignal,
): Promise<Result<number[][]>> {
  const post = createFetch({ fetch: fetcher });
  const vectors: number[][] = [];
  for (let at = 0; at < texts.length; at += TEXTS_PER_REQUEST) {
    const input = texts.slice(at, at + TEXTS_PER_REQUEST);
    try {
      const response = await post(`${embedder.baseUrl.replace(/\/+$/, "")}/embeddings`, {
        method: "POST",
        headers: embedder.apiKey ? { authorization: `Bearer ${embedder.apiKey}` } : {},
        body: { model: embedder.name, input, encoding_format: "float" },
        signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
        retry: 2,
        retryDelay: 500,
      });
      const parsed = v.safeParse(Embeddings, response);
      if (!parsed.success || parsed.output.data.length !== input.length) {
        return failure(embedder, "did not answer with one vector for each text", false);
      }
      for (const { embedding } of parsed.output.data.sort((a, b) => a.index - b.index)) vectors.push(embedding);
    } catch (error) {
      return signal.aborted ? cancelled() : refusal(embedder, error as FetchError);
    }
  }
  return ok(vectors);
}
