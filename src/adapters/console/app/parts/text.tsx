import type { ComponentChildren, JSX } from "preact";
import { UNSEEN } from "../../../../core/text/characters.ts";

/** Runs of such characters, less those that are at home in a name, in lines of code, and in any language's prose. */
const HIDDEN = {
  name: new RegExp(`((?:(?! )[${UNSEEN}]){1,64})`, "u"),
  code: new RegExp(`((?:(?![ \\t\\n])[${UNSEEN}]){1,64})`, "u"),
  prose: new RegExp(`((?:(?![\\t\\n\\p{Zs}]|\\u200c|\\u200d|\\ufe0e|\\ufe0f)[${UNSEEN}]){1,64})`, "u"),
};

const codeOf = (character: string): string =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

const spelt = (run: string): string => [...run].map(codeOf).join(" ");

/** For a place that takes no elements, such as the tab's title. */
export const plain = (text: string): string =>
  text
    .split(HIDDEN.name)
    .map((part, index) => (index % 2 ? `⟨${spelt(part)}⟩` : part))
    .join("");

/** Text from outside, with each hidden character spelt out in a mark that no text can imitate. */
export const revealed = (text: string, kind: keyof typeof HIDDEN): ComponentChildren[] =>
  text.split(HIDDEN[kind]).map((part, index) => (index % 2 ? <mark class="unseen">{spelt(part)}</mark> : part));

/** A path or an address, on one line and in the order of its characters. */
export const Name = ({ text }: { text: string }): JSX.Element => <span class="name">{revealed(text, "name")}</span>;

export const Words = ({ text }: { text: string }): JSX.Element => <bdi class="words">{revealed(text, "prose")}</bdi>;
