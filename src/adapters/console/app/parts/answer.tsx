import type { JSX } from "preact";
import { parseJson } from "../../../../core/contracts/json.ts";
import { Code } from "./code.tsx";
import { Markdown } from "./markdown.tsx";

/** What a model answered. Read as Markdown, JSON would lose its backslashes and asterisks. */
export const Answer = ({ text }: { text: string }): JSX.Element =>
  /^\s*[[{]/.test(text) && parseJson(text) !== undefined ? <Code text={text.trim()} /> : <Markdown text={text} />;
