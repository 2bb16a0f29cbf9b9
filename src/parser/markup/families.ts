import { bracketEnd, isObject, parseJson } from "../language/json.ts";
import { matchEnd, matchFrom } from "../language/text.ts";
import { type Call, flatten, jsonCall } from "./call.ts";
import { type IsShown, readElement, readHeadingCall } from "./elements.ts";
import { DSML } from "./tags.ts";

/** What opens a group of calls, in any family. */
const WRAPPER = String.raw`<${DSML}(?:tool_calls?|function_calls|calls|ops)>|<\|(?:python_tag|tool_calls_section_begin)\|>|<｜tool▁calls▁begin｜>|\[TOOL_CALLS\]`;
/** DeepSeek and Anthropic write `invoke`; Qwen, MiMo and Llama write `function=`; Qwen also writes `op`. */
const ELEMENT = String.raw`<${DSML}invoke\b|<function(?==)|<op(?=[\s=>])`;
const KIMI = String.raw`<\|tool_call_begin\|>`;

/** Where markup may start. An element named after an operation, or JSON with no wrapper, must start its line. */
export const MARKER = new RegExp(
  String.raw`(${WRAPPER}|${ELEMENT}|${KIMI})|(?<=(?:^|\n) {0,3})(?:<([A-Za-z]{2,16})(?=[\s(>/])|\{(?=\s*"))`,
  "g",
);

export const NEXT_CALL = new RegExp(String.raw`${ELEMENT}|${KIMI}|<([A-Za-z]{2,16})[\s(>/]|\{\s*"`, "y");

export const OPENING = new RegExp(WRAPPER, "y");

/** Closing tags, whichever family they are left over from, and the punctuation of a JSON list of calls. */
export const NOISE = new RegExp(
  String.raw`</${DSML}\w*>|<\|(?:eom_id|eot_id|tool_call_end|tool_calls_section_end)\|>|[,;[](?=\s*\{)|(?<=\}\s{0,16})\]`,
  "y",
);

const ELEMENT_START = new RegExp(ELEMENT, "y");
const OPERATION_ELEMENT = /<([A-Za-z][\w.+-]*)(?=[\s(>/])/y;
const KIMI_START = new RegExp(
  String.raw`${KIMI}\s*(?:functions\.)?([^<\n]{1,256}?)(?::\d+)?\s*<\|tool_call_argument_begin\|>\s*`,
  "y",
);

/** Reads the call at `at`, in whichever family's shape it is. Gives undefined if it has none. */
export function readCall(text: string, at: number, isShown: IsShown): Call | undefined {
  const element = matchEnd(ELEMENT_START, text, at);
  if (element >= 0) return readElement(text, at, element, "", isShown);

  const operation = matchFrom(OPERATION_ELEMENT, text, at);
  if (operation) return readElement(text, at, at + operation[0].length, operation[1] ?? "", isShown);

  const kimi = matchFrom(KIMI_START, text, at);
  const start = at + (kimi?.[0].length ?? 0);
  if (text[start] !== "{") return kimi ? undefined : readHeadingCall(text, at, isShown);

  const to = bracketEnd(text, start);
  const json = to < 0 ? undefined : parseJson(text.slice(start, to));
  if (!isObject(json)) return undefined;
  if (!kimi) return jsonCall(json, { from: at, to });
  return { from: at, to, heading: kimi[1] ?? "", parameters: flatten(json), text: "", closed: true };
}
