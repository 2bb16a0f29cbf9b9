import { quoteHeading, slot } from "../heading/slots.ts";
import { needsTarget, type Vocabulary } from "../language/operations.ts";
import { type Finding, hardError } from "../language/report.ts";
import { escapeTarget } from "../language/target.ts";
import { clip } from "../language/text.ts";
import { type Call, roleOf } from "./call.ts";
import { headingOf, regroup } from "./translate.ts";

const SHELL = /^(?:cmd|command|shell|script)$/i;
const NARRATION = /^(?:notes?|thoughts?|think|thinking|narration|reasoning|plan|text|message)$/i;

/** Tells a model that believes it acted that it did not. `call` is the one that failed, if it got as far as being one. */
export function receipt(text: string, at: number, call: Call | undefined, vocabulary: Vocabulary): Finding {
  const [tag = ""] = /^(?:<[^\n>]*>?|\[\w+\])/.exec(text.slice(at, at + 200)) ?? [];
  const markup = tag ? `\`${clip(tag, 64)}\`` : "A JSON object that names an operation";
  const form = (call && formOf(regroup(call), vocabulary)) ?? "the operation and its target, such as `READ (path)`,";
  return hardError(
    at,
    "parser",
    `${markup} is tool-call markup that could not be read as operations, so nothing in this turn ran.`,
    `Write a fenced block instead, with ${form} directly after the opening three backticks.`,
  );
}

function formOf(call: Call, vocabulary: Vocabulary): string | undefined {
  const heading = headingOf(call, vocabulary);
  const path = call.parameters.find(([key]) => roleOf(key) === "target")?.[1];
  const written = typeof path === "string" && /^.+$/.test(path.trim()) ? escapeTarget(path.trim()) : undefined;

  if (heading) {
    const { name, slots } = heading;
    const target = slots.find(({ kind }) => kind === "target")?.text ?? written ?? (needsTarget(name.op) ? "path" : "");
    return quoteHeading(name, target && name.op !== "NOTE" ? [slot("target", target, 0)] : []);
  }
  const words = [call.heading.trim(), ...call.parameters.map(([key]) => key)];
  if (words.some((word) => SHELL.test(word)) || /^[a-z][\w.-]* +[^\s(]/.test(call.heading)) return "`sh`";
  if (written) return `the operation and its target, such as \`READ (${clip(written)})\`,`;
  return words.some((word) => NARRATION.test(word)) ? "`NOTE`" : undefined;
}
