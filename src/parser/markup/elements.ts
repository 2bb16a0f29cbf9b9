import { isObject, parseJson } from "../language/json.ts";
import { beforeLineEnding, matchEnd, matchFrom, skipWhitespace } from "../language/text.ts";
import { type Call, isGeneric, jsonCall, named, PARAMETER_NAMES } from "./call.ts";
import { DSML, readTag } from "./tags.ts";

/** Whether the markup at an offset is only being shown, in a quotation or as inline code. */
export type IsShown = (at: number) => boolean;

const CALL_NAMES = "invoke|function|tool_call|tool_calls|function_calls|calls|ops|op";
const PARAMETER = new RegExp(`<${DSML}parameter\\b`, "y");
const PARAMETER_EDGE = new RegExp(`</?${DSML}parameter\\b>?`, "g");
const PARAMETER_END = new RegExp(`</${DSML}parameter>`, "y");
const CHILD = new RegExp(`<(${PARAMETER_NAMES.join("|")})>(.*?)(</\\1>|$)`, "sy");
const PAIR = /<arg_key>(.*?)<\/arg_key>\s*<arg_value>(.*?)(<\/arg_value>|$)/sy;
const BOUNDARY = new RegExp(`</?${DSML}(?:${CALL_NAMES}|parameter)(?=[\\s=>])|<arg_key>|</(\\w+)>`, "g");
const FACTS = /\s{0,16}\{[^\n]{0,200}"lines":\s?\d[^\n]{0,200}\}[ \t]*(?=\r?\n|<)/y;

/**
 * Reads a call written as an element, from just after its tag name. `operation` is that name if it is the operation's.
 * Gives undefined if it is unclear where the call ends.
 */
export function readElement(
  text: string,
  from: number,
  at: number,
  operation: string,
  isShown: IsShown,
): Call | undefined {
  const { slots, attributes, selfClosing, end } = readTag(text, at);
  const [, name = "", rest = ""] = /^(?:=["']?([\w.+-]*)["']?)?(.*)$/s.exec(slots) ?? [];
  const opened: Call = {
    from,
    to: end,
    heading: operation || name,
    parameters: attributes,
    text: "",
    closed: selfClosing,
  };
  const call = isGeneric(opened) ? named(opened) : opened;
  call.heading += rest;
  // DeepSeek copies the line of facts that follows a heading in the log.
  if (text.slice(from, at).includes("DSML")) call.to = Math.max(end, matchEnd(FACTS, text, end));
  if (!selfClosing && !readContent(text, call, operation, isShown)) return undefined;
  return isGeneric(call) ? unwrap(named(call)) : call;
}

/** Reads a call written as a heading directly inside its wrapper, with or without parameters after it. */
export function readHeadingCall(text: string, from: number, isShown: IsShown): Call | undefined {
  const call: Call = { from, to: from, heading: "", parameters: [], text: "", closed: false };
  return readContent(text, call, "", isShown) ? unwrap(call) : undefined;
}

/** A call with no name holds the real one as its text: JSON, or a heading and then the body. */
function unwrap(call: Call): Call {
  if (!isGeneric(call)) return call;
  const json = parseJson(call.text);
  if (isObject(json) && call.parameters.length === 0) return jsonCall(json, call);
  const [, heading = "", text = ""] = /^\s*=?([^\n]*)\n?(.*)$/s.exec(call.text) ?? [];
  return { ...call, heading: heading.trimEnd(), text };
}

/** Adds parameters and loose text to the call, up to its closing tag, the next call or the end of the text. */
function readContent(text: string, call: Call, operation: string, isShown: IsShown): boolean {
  for (;;) {
    const at = skipWhitespace(text, call.to);
    const pair = matchFrom(PAIR, text, at) ?? matchFrom(CHILD, text, at);
    const debris = matchEnd(PARAMETER_END, text, at);
    const parameter = matchEnd(PARAMETER, text, at);

    if (pair) {
      // A value that never closed has taken in the closing tags around it, and whatever followed them.
      if (!pair[3] && pair[2]?.includes("</")) return false;
      call.parameters.push([pair[1]?.trim() ?? "", unframed(pair[2] ?? "")]);
      call.to = at + pair[0].length;
    } else if (debris >= 0) {
      call.to = debris;
    } else if (parameter >= 0) {
      if (!readParameter(text, parameter, call, isShown)) return false;
    } else {
      const boundary = nextBoundary(text, at, operation, isShown);
      if (boundary > at) {
        call.text += unframed(text.slice(call.to, boundary));
        call.to = boundary;
      } else {
        const close = text.startsWith("</", at) ? text.indexOf(">", at) + 1 : 0;
        call.closed = close > 0;
        call.to = close || call.to;
        return !text.startsWith("<arg_key>", at);
      }
    }
  }
}

function readParameter(text: string, at: number, call: Call, isShown: IsShown): boolean {
  const { slots, attributes, end } = readTag(text, at);
  const name = attributes.find(([key]) => key === "name")?.[1] ?? slots.replace(/^=["']?|["']$/g, "");
  const edge = matchFrom(PARAMETER_EDGE, text, end);
  const isClosed = edge?.[0].startsWith("</") ?? false;
  const valueEnd = edge && isClosed ? edge.index : nextBoundary(text, end, "", isShown);
  // A call that opens inside a value may be the next call, or an example that the value shows.
  if (valueEnd < text.length && valueEnd !== edge?.index && !text.startsWith("</", valueEnd)) return false;

  const value = unframed(text.slice(end, valueEnd));
  if (name) call.parameters.push([name, value]);
  else call.text += value;
  call.to = valueEnd;
  return true;
}

function nextBoundary(text: string, from: number, operation: string, isShown: IsShown): number {
  for (let found = matchFrom(BOUNDARY, text, from); found; found = matchFrom(BOUNDARY, text, found.index + 1)) {
    const [tag, other] = found;
    const counts = other ? other.toLowerCase() === operation.toLowerCase() : tag[1] === "/" || !isShown(found.index);
    if (counts) return found.index;
  }
  return text.length;
}

/** A value may stand on lines of its own between its tags. */
function unframed(value: string): string {
  const start = /^\r?\n/.exec(value)?.[0].length ?? 0;
  return value.slice(start, Math.max(start, beforeLineEnding(value, value.length)));
}
