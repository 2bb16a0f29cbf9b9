import type { Result } from "../contracts/result.ts";

/** What a node needs to work with others. None of it is called until it does. */
export interface FederationPort {
  /** Holds the node's own key. Undefined if it has none. */
  signer(): Promise<{ readonly key: string; sign(text: string): Promise<string> } | undefined>;
  /** The code that is running: its name and version, and `sha256:` with a digest of it. */
  build(): Promise<{ implementation: string; digest: string }>;
  /** Posts JSON, follows no redirect, and stops reading past `limit` characters. It fails only if no whole answer came. */
  post(
    url: string,
    body: string,
    limit: number,
    signal: AbortSignal,
  ): Promise<Result<{ status: number; text: string }>>;
}
