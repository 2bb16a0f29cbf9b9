import type { Formats } from "../../core/ports/formats.ts";

export const isProjected = (mimetype: string): boolean => mimetype === "application/pdf";

export const formats: Formats = {
  project: async (mimetype, bytes) => (isProjected(mimetype) ? (await import("./pdf.ts")).pdfText(bytes) : undefined),
  readable: async () => undefined,
  summary: () => undefined,
  parseIssues: async () => undefined,
};
