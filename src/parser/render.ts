import { MIN_FENCE } from "./heading/characters.ts";
import { asAside } from "./heading/slots.ts";
import { optionObjects } from "./language/json.ts";
import { writeScope } from "./language/scope.ts";
import { writeTarget } from "./language/target.ts";
import { parse } from "./parse.ts";
import type { Selection, Statement } from "./types.ts";

/**
 * Writes statements in the taught form, a blank line between them. Parsing the text gives the same statements back,
 * their positions and doubts aside.
 */
export function render(statements: Statement | readonly Statement[]): string {
  return [statements].flat().map(renderOne).join("\n\n");
}

function renderOne(statement: Statement): string {
  if ("source" in statement) {
    return block(
      statement,
      [...slotsOf(asOption(statement.source)), ...slotsOf(asOption(statement.destination))],
      null,
    );
  }
  const body = statement.op === "SEND" ? (statement.body?.raw ?? null) : statement.body;
  const raw = statement.matcher?.raw;
  if (raw === undefined || namesPattern(statement)) return block(statement, slotsOf(statement), body);

  const slots = slotsOf(statement);
  const below = block(statement, slots, raw);
  const bare = statement.op === "LOOK" ? below : block(statement, [...slots, raw], body);
  if (readsBack(bare, statement)) return bare;
  // The option would change a block that the statement already has, so the untaught forms are tried first.
  const others = statement.metadata
    ? [block(statement, [...slots, raw], body, `${raw}\n${body}`), ...(body ? [] : [below])]
    : [];
  return others.find((text) => readsBack(text, statement)) ?? block(statement, slotsOf(asOption(statement)), body);
}

/** The fence is wider than any in `held`. */
function block(statement: Statement, slots: string[], body: string | null, held = body): string {
  const name = statement.op === "EXEC" ? statement.executor : statement.op;
  const aside = statement.aside === null ? [] : [`<!-- ${asAside(statement.aside)} -->`];
  let width = MIN_FENCE;
  for (const [run] of held?.matchAll(/`{3,}/g) ?? []) width = Math.max(width, run.length + 1);
  const fence = "`".repeat(width);
  // A final CR would make a CRLF of a plain newline, and be taken for framing.
  const below = body ? `${body}${body.endsWith("\r") ? "\r\n" : "\n"}` : "";
  return `${fence}${[name, ...slots, ...aside].join(" ")}\n${below}${fence}`;
}

const slotsOf = ({ target, scope, metadata }: Selection): string[] => [
  ...(target ? [writeTarget(target)] : []),
  ...(scope ? [writeScope(scope)] : []),
  ...(metadata ?? []).map((inner) => `[${inner}]`),
];

const namesPattern = ({ metadata }: Selection): boolean =>
  metadata?.length === 1 && (optionObjects(metadata[0] ?? "")?.some((object) => "pattern" in object) ?? false);

/** The selection with its pattern, if it has one, written into its option block. */
function asOption(selection: Selection): Selection {
  if (!selection.matcher || namesPattern(selection)) return selection;
  const objects = [...(selection.metadata ?? []), JSON.stringify({ pattern: selection.matcher.raw })];
  return { ...selection, metadata: [objects.filter((inner) => inner.trim()).join(",")] };
}

function readsBack(text: string, statement: Statement & Selection): boolean {
  const [again, ...more] = parse(text, { tier: "client" }).statements;
  const essence = (each: Statement & Selection) => JSON.stringify([slotsOf(each), each.matcher?.raw, each.aside]);
  return again !== undefined && more.length === 0 && !("source" in again) && essence(again) === essence(statement);
}
