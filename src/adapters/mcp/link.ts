import type { Transport } from "@modelcontextprotocol/client";

/** One way through to a server. */
export interface Link {
  transport: Transport;
  /** Why it broke, as a clause about the server; undefined while it holds. */
  fault(): string | undefined;
  /** The end of what the server wrote to its standard error. */
  stderr?(): string;
  /** Resolves once nothing of it is left. */
  close(): Promise<void>;
}
