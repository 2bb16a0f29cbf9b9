import type { QuestionEvent } from "../../../core/api.ts";
import { isRecord } from "../../../core/contracts/json.ts";
import { type Field, fillIn, type Schema, valueFrom } from "../question.ts";
import { paint, readable, visible, visibleLine } from "../terminal.ts";
import type { Prompt } from "../tui/dialog.ts";
import { hang, wrap, wrapUnder } from "../tui/layout.ts";
import { type Choice, matching } from "../tui/menu.ts";
import type { Ui } from "../tui/ui.ts";
import { remark, spaced, speaker } from "../view/blocks.ts";

const SKIPPED = Symbol("skipped");
const DONE = Symbol("done");

/** Undefined if the user declines. */
type Ask = (prompt: Prompt<unknown>) => Promise<unknown>;

const shown = (value: unknown): string => visibleLine(typeof value === "string" ? value : JSON.stringify(value));
const nameOf = ({ name, schema }: Field): string => shown(schema.title ?? (name || "Answer"));

function choicesOf(schema: Schema): Choice<unknown>[] | undefined {
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => ({ label: shown(value), value }));
  if (schema.type === "boolean") return [true, false].map((value) => ({ label: value ? "Yes" : "No", value }));
  const options = schema.oneOf ?? schema.anyOf;
  if (!Array.isArray(options) || !options.every((option) => isRecord(option) && "const" in option)) return undefined;
  return options.map((option) => ({ label: shown(option.title ?? option.const), value: option.const }));
}

function typedPrompt({ schema, isRequired }: Field, title: string): Prompt<unknown> {
  const { type = "text" } = schema;
  const wanted =
    type === "object" || type === "array"
      ? `JSON: ${shown(schema)}`
      : `Type ${type === "string" ? "an answer" : `a value (${shown(type)})`}`;
  return {
    title,
    placeholder: `${wanted}${isRequired ? "" : ", or Enter to skip"}`,
    text: schema.default === undefined ? undefined : shown(schema.default),
    read(typed) {
      if (!typed) return isRequired ? { complaint: "This one is needed." } : { value: SKIPPED };
      const value = valueFrom(typed, schema);
      if (type === "integer" && !Number.isInteger(value)) return { complaint: "Give a whole number." };
      return type === "number" && typeof value !== "number" ? { complaint: "Give a number." } : { value };
    },
  };
}

async function askForSeveral(choices: Choice<unknown>[], title: string, ask: Ask): Promise<unknown> {
  const picked = new Set<unknown>();
  for (let at = 0; ; ) {
    const boxes = choices.map(({ label, value }) => ({ label: `[${picked.has(value) ? "x" : " "}] ${label}`, value }));
    const value = await ask({
      title,
      placeholder: "Enter ticks one",
      choices: (typed) => matching([...boxes, { label: "Done", value: DONE }], typed),
      preferred: (typed) => (typed ? 0 : at),
    });
    if (value === undefined || value === DONE) return value && [...picked];
    if (!picked.delete(value)) picked.add(value);
    at = choices.findIndex((choice) => choice.value === value);
  }
}

function askFor(field: Field, place: string, ask: Ask): Promise<unknown> {
  const { schema, isRequired } = field;
  const about = [schema.description && shown(schema.description), place, "Esc declines"].filter(Boolean).join(" · ");
  const title = `${paint("bold", nameOf(field))}  ${paint("dim", about)}`;
  const several = schema.type === "array" && isRecord(schema.items) ? choicesOf(schema.items) : undefined;
  if (several) return askForSeveral(several, title, ask);
  const choices = choicesOf(schema);
  if (!choices) return ask(typedPrompt(field, title));
  const all = isRequired ? choices : [...choices, { label: "Skip", value: SKIPPED }];
  return ask({
    title,
    placeholder: "Pick with the arrows, or type to narrow",
    choices: (typed) => matching(all, typed),
    preferred: (typed) => (typed ? 0 : all.findIndex(({ value }) => value === schema.default)),
  });
}

/** Puts a question as a form, a field at a time, unless `over` aborts first. */
export function fillForm(
  question: QuestionEvent,
  { ui, child, over }: { ui: Ui; child?: string; over: AbortSignal },
): Promise<void> {
  const asker = speaker(child) + (question.toolName === "question" ? "" : `${visibleLine(question.toolName)} asks: `);
  const text = asker + paint("bold", readable(question.message ?? "Please fill this in."));
  const subject = spaced((width) => hang(paint("yellow", "? "), wrap(text, width - 2), paint("dim", "│ ")));
  const ask: Ask = (prompt) => ui.ask(prompt, over);

  return ui.breakIn(subject, over, async (print) => {
    await fillIn(question, {
      complain: (message) => print(remark(visible(message), "red")),
      async collect(fields) {
        const values = new Map<string, unknown>();
        // Even a form with nothing to fill in is the user's to send.
        const asked = fields.length > 0 ? fields : [{ name: "Go on?", schema: { enum: ["Yes"] }, isRequired: true }];
        for (const [index, field] of asked.entries()) {
          const value = await askFor(field, asked.length > 1 ? `${index + 1} of ${asked.length}` : "", ask);
          if (value === undefined) return over.aborted ? undefined : "declined";
          if (value === SKIPPED || fields.length === 0) continue;
          values.set(field.name, value);
          print((width) => wrapUnder("  ", `${paint("dim", `${nameOf(field)}:`)} ${shown(value)}`, width));
        }
        return values;
      },
    });
  });
}
