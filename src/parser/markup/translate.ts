import { scanHeading } from "../heading/scan.ts";
import { asAside, type Heading, has, type Slot, slot } from "../heading/slots.ts";
import { isObject, type JsonObject, parseJson } from "../language/json.ts";
import { hasSigil } from "../language/matcher.ts";
import {
  isTransfer,
  type Name,
  nativeName,
  needsTarget,
  signatureOf,
  type Vocabulary,
} from "../language/operations.ts";
import { readScope } from "../language/scope.ts";
import { escapeTarget } from "../language/target.ts";
import type { Written } from "../statement/statement.ts";
import { type Call, flatten, type Role, roleOf } from "./call.ts";

type Parameters = Call["parameters"];

/** The operation that a tool's name stands for. */
export function operationOf(word: string, vocabulary: Vocabulary): Name | undefined {
  const name = vocabulary(word) ?? nativeName(word.toUpperCase());
  if (name) return name.op === "LOOK" ? undefined : name;
  return word.toLowerCase() === "bash" ? vocabulary("sh") : undefined;
}

/** The name and the slots written with it, if the name is known. */
export function headingOf(call: Call, vocabulary: Vocabulary): Heading | undefined {
  const [, word = "", rest = ""] = /^\s*([\w.+-]*)(.*)$/s.exec(call.heading) ?? [];
  const name = operationOf(word, vocabulary);
  // `kill 4711` and `find . -name x` are shell commands.
  if (!name || rest.includes("\n") || (!nativeName(word) && /^\s*[^\s(<[]/.test(rest))) return undefined;
  // `READ(path="a.ts")` is a function call, and its arguments are no target.
  if (/^\(\w+=/.test(rest)) return undefined;
  const heading = scanHeading({ text: rest, base: call.from }, { name, end: 0 }, 3, vocabulary);
  const broken = heading.slots.some(
    ({ kind, lapse }) => kind === "stray" || (kind !== "aside" && lapse === "unclosed"),
  );
  return broken || heading.closedBy
    ? undefined
    : { ...heading, end: 0, slots: heading.slots.map((each) => ({ ...each, at: 0 })) };
}

/** The fenced statement that a call stands for, or undefined if any part of it has no place in one. */
export function translate(written: Call, vocabulary: Vocabulary): Written | undefined {
  const call = regroup(written);
  const heading = headingOf(call, vocabulary);
  if (!heading) return undefined;
  const { op } = heading.name;
  const given = call.parameters.filter(([, value]) => value !== null);
  const targeted = has(heading.slots, "target") || given.some(([key]) => roleOf(key) === "target");
  const { scope, pattern, body } = signatureOf(op, targeted);

  const takes: Record<Role, boolean> = {
    target: op !== "NOTE",
    scope: scope !== "none",
    bound: scope !== "none" && op !== "EXEC",
    pattern: pattern !== "none",
    aside: true,
    body: body !== "none",
  };
  const placed = (wanted: Role) => given.filter(([key]) => roleOf(key) === wanted && takes[wanted]);
  const unplaced = given.filter(([key]) => !takes[roleOf(key) as Role]);
  if (unplaced.length > 0 && op !== "EXEC") return undefined;

  const added = [
    ...placed("target").map(([, value]) => targetSlot(value)),
    ...placed("scope").map(([, value]) => scopeSlot(value)),
    ...boundsSlot(Object.fromEntries(placed("bound")), op === "READ" || op === "FIND"),
    ...placed("pattern").map(patternSlot),
    ...(unplaced.length > 0 ? [slot("options", JSON.stringify(Object.fromEntries(unplaced)), 0)] : []),
    ...(has(heading.slots, "aside") ? [] : placed("aside").slice(0, 1).map(asideSlot)),
  ];
  const slots = [...heading.slots];
  for (const each of added) {
    if (!each || has(slots, each.kind)) return undefined;
    if (each.kind === "target") slots.unshift(each);
    else slots.push(each);
  }

  // A shell would run a list of arguments as the JSON that spells it.
  if (heading.name.spelling === "sh" && placed("body").some(([, value]) => typeof value === "object")) return undefined;
  const bodies = [...placed("body").map(([, value]) => asText(value)), ...(call.text.trim() ? [call.text] : [])];
  const targets = slots.filter(({ kind }) => kind === "target").length;
  if (bodies.length > 1 || targets < (isTransfer(op) ? 2 : needsTarget(op) ? 1 : 0)) return undefined;
  return {
    heading: { ...heading, slots },
    body: bodies[0] ?? null,
    at: call.from,
    bodyAt: call.from,
    lineEnding: "\n",
  };
}

/** After a bare name, what looks like text may be the call's JSON arguments, or the rest of its heading. */
export function regroup(call: Call): Call {
  const [, name = "", rest = ""] = /^\s*([\w.+-]*)\s*(.*)$/s.exec(call.heading) ?? [];
  if (call.parameters.length > 0) return call;
  const json = parseJson(rest + call.text);
  const parameters: Parameters = isObject(json) ? flatten(json) : [];
  if (parameters.some(([key]) => roleOf(key))) return { ...call, heading: name, parameters, text: "" };

  const native = nativeName(name.toUpperCase());
  const [, slots, text = ""] = /^\s*(\([^\n]*)\n?(.*)$/s.exec(call.text) ?? [];
  return slots && rest === "" && native && needsTarget(native.op)
    ? { ...call, heading: `${name} ${slots.trimEnd()}`, text }
    : call;
}

const asText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

function targetSlot(value: unknown): Slot | undefined {
  const path = typeof value === "string" ? value.trim() : "";
  return path === "" || path.includes("\n") ? undefined : slot("target", escapeTarget(path), 0);
}

function scopeSlot(written: unknown): Slot | undefined {
  const value = typeof written === "string" ? (parseJson(written) ?? written) : written;
  if (isObject(value)) return Object.keys(value).length === 2 ? boundsSlot(value, false)[0] : undefined;
  const inner = (Array.isArray(value) ? value.map(asText).join(",") : asText(value)).trim().replace(/^<(.*)>$/, "$1");
  return readScope(inner) && slot("scope", inner, 0);
}

/** Half a range is completed only for a read; for a write, guessing the other half could lose text. */
function boundsSlot(bounds: JsonObject, reads: boolean): (Slot | undefined)[] {
  const keys = Object.keys(bounds).sort().join();
  const { start = 1, end = -1, offset = 1, limit } = bounds;
  const first = reads ? Math.max(1, Number(asText(offset))) : Number(asText(offset));
  if (keys === "") return [];
  if (keys === "end,start" || (reads && (keys === "start" || keys === "end"))) return [scopeSlot([start, end])];
  if (reads && keys === "offset") return [scopeSlot([first, -1])];
  const count = keys === "limit,offset" || (reads && keys === "limit") ? Number(asText(limit)) : 0;
  return [count > 0 ? scopeSlot([first, first + count - 1]) : undefined];
}

function patternSlot([key, value]: Parameters[number]): Slot | undefined {
  if (typeof value !== "string") return undefined;
  const text = value.trim();
  const pattern =
    key === "regex" && !hasSigil(text) ? `/${text.replace(/\\.|\//g, (char) => (char === "/" ? "\\/" : char))}/` : text;
  return slot("options", JSON.stringify({ pattern }), 0);
}

const asideSlot = ([, value]: Parameters[number]): Slot => slot("aside", asAside(asText(value)), 0);
