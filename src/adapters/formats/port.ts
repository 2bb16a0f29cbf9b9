import type { Formats } from "../../core/ports/formats.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import type { FormatTable } from "./table.ts";

/** How far into a text a summary is looked for. */
const HEAD_LENGTH = 2048;
const SUMMARY_LENGTH = 80;

export const formatsOn = (table: FormatTable): Formats => ({
  project: async (mimetype, bytes) => table.get(mimetype)?.project?.(bytes),
  // A converter can overflow the stack on a page of endless nesting, and then the page has no readable form.
  readable: async (mimetype, source) =>
    table
      .get(mimetype)
      ?.readable?.(source.text)
      .catch(() => undefined),
  summary(mimetype, text) {
    const found = table.get(mimetype)?.summary?.exec(text.slice(0, HEAD_LENGTH))?.[1]?.trim();
    return found ? oneLine(clip(found.replace(/\s+/g, " "), SUMMARY_LENGTH)) : undefined;
  },
  parseIssues: async (mimetype, before, after) =>
    (await import("./issues.ts")).parseIssues(table.get(mimetype), before, after),
});
