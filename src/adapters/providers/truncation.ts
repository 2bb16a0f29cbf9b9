import type { Packet, Part, ProviderFailure } from "../../core/ports/provider.ts";
import { failure, type Peer } from "./failures.ts";
import { userParts } from "./layout.ts";

/** Tokenisers split text about like this before they look anything up, so each piece takes at least a token. */
const PIECE = /[^\s\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|[^\s\p{L}\p{N}]+/gu;

/** A cut leaves half of the tokens at most, and a whole prompt has all of its pieces. This lies between. */
const CUT_BELOW = 0.75;
/** No window is small enough to cut a prompt of fewer pieces. */
const FEWEST_CUT = 1024;

const pieceCounts = new WeakMap<Part, number>();

function countPieces(part: Part): number {
  const count = pieceCounts.get(part) ?? part.text.match(PIECE)?.length ?? 0;
  pieceCounts.set(part, count);
  return count;
}

/** Whether the server counted too few prompt tokens to have read all of `packet`. */
export function wasCut(packet: Packet, promptTokens: number): boolean {
  const pieces = [packet.system, ...userParts(packet)].reduce((sum, part) => sum + countPieces(part), 0);
  return pieces >= FEWEST_CUT && promptTokens < pieces * CUT_BELOW;
}

export const cutOverflow = (promptTokens: number, contextWindow: number): ProviderFailure => ({
  ...failure(
    "overflow",
    413,
    "prompt-truncated",
    `Ollama silently truncated the prompt: the model read only ${promptTokens} tokens of it.`,
    "Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 32768.",
  ),
  contextWindow,
});

export const emptyOverflow = ({ name }: Peer): ProviderFailure =>
  failure(
    "overflow",
    413,
    "context-overflow",
    `${name} sent an empty response, which is how it treats a prompt that is too long.`,
    "Load the model with a larger context length.",
  );
