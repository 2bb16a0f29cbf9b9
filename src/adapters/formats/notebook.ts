import * as v from "valibot";
import { parseJson } from "../../core/contracts/json.ts";

/** A notebook keeps text as one string or as a list of lines. */
const Text = v.pipe(
  v.union([v.string(), v.array(v.string())]),
  v.transform((text) => [text].flat().join("").trimEnd()),
);

const Output = v.object({
  text: v.optional(Text),
  data: v.optional(v.object({ "text/plain": v.optional(Text) })),
  ename: v.optional(v.string()),
  evalue: v.optional(v.string(), ""),
});

const Notebook = v.object({
  metadata: v.optional(v.object({ language_info: v.optional(v.object({ name: v.optional(v.string()) })) })),
  cells: v.array(v.object({ cell_type: v.string(), source: Text, outputs: v.optional(v.array(Output), []) })),
});

function fenced(label: string, body: string): string {
  const longest = (body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${label}\n${body}\n${fence}`;
}

/** The cells in order, each code cell followed by the text of its outputs. */
export function notebookMarkdown(text: string): string | undefined {
  const notebook = v.safeParse(Notebook, parseJson(text));
  if (!notebook.success) return undefined;
  const { metadata, cells } = notebook.output;
  const blocks = cells.flatMap(({ cell_type, source, outputs }) => {
    if (cell_type !== "code") return [source];
    const shown = outputs.map(
      ({ text, data, ename, evalue }) => text ?? data?.["text/plain"] ?? (ename && `${ename}: ${evalue}`),
    );
    return [
      fenced(metadata?.language_info?.name ?? "", source),
      ...shown.flatMap((each) => (each ? fenced("output", each) : [])),
    ];
  });
  return `${blocks.join("\n\n")}\n`;
}
