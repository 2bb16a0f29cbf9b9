import type { Result } from "../../core/contracts/result.ts";
import type { Dom, Reader, Tree } from "./views.ts";

export interface Format {
  name: string;
  /** The view that JSONPath queries. */
  tree?: () => Promise<Reader<Tree>>;
  /** It has a tree only where there is Node, in index.ts. */
  needsNode?: boolean;
  /** The view that XPath queries. */
  dom?: () => Promise<Reader<Dom>>;
  /** It has no numbers or booleans, only text that may spell them. */
  untyped?: boolean;
  /** The longest text whose issues are counted after an edit: what its reader gets through well within 50 ms. */
  checkedLength?: number;
  /** Its first group, in the start of a text, is the summary. */
  summary?: RegExp;
  readable?: (text: string) => Promise<string | undefined>;
  project?: (bytes: Uint8Array) => Promise<Result<string>>;
}

export type FormatTable = ReadonlyMap<string, Format>;

const KIB = 1024;

const json: Format = {
  name: "JSON",
  tree: async () => (await import("./readers/json.ts")).readJson,
  checkedLength: 128 * KIB,
  summary: /^(?: {2}| {4}|\t)"(?:description|title)": *"((?:[^"\\\n]|\\.)+)"/m,
};

const csv: Format = {
  name: "CSV",
  needsNode: true,
  untyped: true,
  checkedLength: 32 * KIB,
  summary: /^(?!sep=)([^,;\t|\r\n]*[,;\t|][^,;\t|\r\n].*)/m,
};

const xml: Format = {
  name: "XML",
  dom: async () => (await import("./readers/xml.ts")).readXml,
  checkedLength: 16 * KIB,
  summary: /<(?:title|description)>([^<]+)</,
};

/** Source code has its own table, in code/languages.ts. */
export const FORMATS: FormatTable = new Map<string, Format>(
  Object.entries({
    "text/markdown": { name: "Markdown", summary: /^#{1,2}[ \t]+(.+)/m },
    "text/plain": { name: "plain text" },
    "application/json": json,
    "application/jsonl": {
      name: "JSONL",
      tree: async () => (await import("./readers/json.ts")).readJsonLines,
      checkedLength: 64 * KIB,
    },
    "application/x-ipynb+json": {
      ...json,
      summary: /"#{1,2} ((?:[^"\\\n]|\\[^n])+)/,
      readable: async (text) => (await import("./notebook.ts")).notebookMarkdown(text),
    },
    "application/yaml": {
      name: "YAML",
      tree: async () => (await import("./readers/yaml.ts")).readYaml,
      checkedLength: 8 * KIB,
      summary: /^(?:name|title): +(.+)/m,
    },
    "application/toml": {
      name: "TOML",
      tree: async () => (await import("./readers/toml.ts")).readToml,
      checkedLength: 16 * KIB,
      summary: /^(?:description|title) *= *"(.+)"/m,
    },
    "text/csv": csv,
    "text/tab-separated-values": { ...csv, name: "TSV" },
    "text/x-ini": {
      name: "INI",
      tree: async () => (await import("./readers/ini.ts")).readIni,
      untyped: true,
      checkedLength: 128 * KIB,
    },
    "text/x-dotenv": {
      name: "dotenv",
      needsNode: true,
      untyped: true,
    },
    "text/x-diff": {
      name: "a diff",
      tree: async () => (await import("./readers/diff.ts")).readDiff,
      checkedLength: 32 * KIB,
      summary: /^Subject: (.+)/m,
    },
    "application/xml": xml,
    "image/svg+xml": xml,
    "text/html": {
      name: "HTML",
      dom: async () => (await import("./readers/html.ts")).readHtml,
      checkedLength: 16 * KIB,
      summary: /<title[^<>]*>([^<]+)</i,
      readable: async (text) => (await import("./html-markdown.ts")).htmlMarkdown(text),
    },
    "application/pdf": { name: "PDF", project: async (bytes) => (await import("./pdf.ts")).pdfText(bytes) },
  } satisfies Record<string, Format>),
);

export const isProjected = (mimetype: string): boolean => FORMATS.get(mimetype)?.project !== undefined;
