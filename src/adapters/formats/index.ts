import type { Formats } from "../../core/ports/formats.ts";
import { formatsOn } from "./port.ts";
import { FORMATS, type Format, type FormatTable } from "./table.ts";

const csv = async () => (await import("./readers/csv.ts")).readCsv;

/** The readers whose libraries need Node. They are named only here, so that a bundle for the edge never reaches them. */
const NODE_TREES: Record<string, Format["tree"]> = {
  "text/csv": csv,
  "text/tab-separated-values": csv,
  "text/x-dotenv": async () => (await import("./readers/dotenv.ts")).readDotenv,
};

export const NODE_FORMATS: FormatTable = new Map(
  [...FORMATS].map(([mimetype, format]) => [mimetype, { tree: NODE_TREES[mimetype], ...format }]),
);

const portable = formatsOn(NODE_FORMATS);

export const formats: Formats = {
  ...portable,
  async parseIssues(mimetype, before, after) {
    const language = (await import("./code/languages.ts")).LANGUAGES.get(mimetype);
    if (!language) return portable.parseIssues(mimetype, before, after);
    return (await import("./code/issues.ts")).codeIssues(language, before, after);
  },
};
