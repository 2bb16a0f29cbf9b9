import type { InStatement } from "@libsql/client/sqlite3";
import type { Source } from "../../../core/ports/search.ts";

/** One way of indexing texts. Each is built only when a query needs it. */
export interface Facet {
  name: string;
  /** A larger text is left out. */
  maxBytes: number;
  /** About how much text goes into one transaction. */
  batchBytes: number;
  /** For each text, the statements that index it as `NEW_CONTENT`, or undefined if it cannot be indexed. */
  derive(sources: Source[]): Promise<(InStatement[] | undefined)[]>;
}
