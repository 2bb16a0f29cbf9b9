/// <reference lib="es2024.string" />
import type { ModelRequest } from "../../core/ports/provider.ts";

type Channel = "text" | "reasoning";

/** Gathers a streamed reply, and passes each piece on as soon as its channel is certain. */
export interface Transcript {
  /** Text sent as the answer. A thinking tag at its very start opens reasoning instead. */
  write(piece: string | undefined): void;
  reason(piece: string | undefined): void;
  /** Nothing is passed on after this. */
  close(): Record<Channel, string>;
}

const OPENING_TAGS = ["<think>", "<thinking>", "<thought>"];

/** How much of the end of `text` could be the start of `tag`. */
function overlap(text: string, tag: string): number {
  let length = Math.min(text.length, tag.length - 1);
  while (!text.endsWith(tag.slice(0, length))) length--;
  return length;
}

/** Splits an answer at a leading thinking block, wherever the pieces happen to break. */
function thinkingSplitter(emit: (channel: Channel, text: string) => void): { push(piece: string): void; end(): void } {
  // Held back until it is clear what they belong to: leading white space, and what may be half a tag.
  let space = "";
  let held = "";
  let closingTag = "";

  const takeSpace = (text: string): string => {
    const rest = text.trimStart();
    space += text.slice(0, text.length - rest.length);
    return rest;
  };
  const inAnswer = (text: string): void => emit("text", text);
  const enterAnswer = (text: string): void => {
    state = inAnswer;
    inAnswer(text);
  };

  function atStart(text: string): void {
    const rest = takeSpace(text);
    const tag = OPENING_TAGS.find((opening) => rest.startsWith(opening));
    if (tag) {
      closingTag = tag.replace("<", "</");
      space = "";
      state = inThought;
      inThought(rest.slice(tag.length));
    } else if (OPENING_TAGS.some((opening) => opening.startsWith(rest))) held = rest;
    else enterAnswer(space + rest);
  }

  function inThought(text: string): void {
    const end = text.indexOf(closingTag);
    const certain = end < 0 ? text.length - overlap(text, closingTag) : end;
    emit("reasoning", text.slice(0, certain));
    if (end < 0) held = text.slice(certain);
    else {
      state = afterThought;
      afterThought(text.slice(end + closingTag.length));
    }
  }

  function afterThought(text: string): void {
    const rest = text.trimStart();
    if (rest) enterAnswer(rest);
  }

  let state: (text: string) => void = atStart;
  return {
    push(piece) {
      const text = held + piece;
      held = "";
      state(text);
    },
    end() {
      if (state === atStart) emit("text", space + held);
      else emit("reasoning", held);
    },
  };
}

export function transcript(onDelta: ModelRequest["onDelta"]): Transcript {
  const whole = { text: "", reasoning: "" };
  // JSON escapes let a server end one piece in the middle of a character.
  const halves = { text: "", reasoning: "" };
  let isOpen = true;

  function emit(channel: Channel, piece: string): void {
    const text = halves[channel] + piece;
    const last = text.charCodeAt(text.length - 1);
    const end = last >= 0xd800 && last <= 0xdbff ? text.length - 1 : text.length;
    halves[channel] = text.slice(end);
    if (end === 0 || !isOpen) return;
    const delta = text.slice(0, end).toWellFormed();
    whole[channel] += delta;
    onDelta(channel, delta);
  }

  const splitter = thinkingSplitter(emit);
  return {
    write(piece) {
      if (piece) splitter.push(piece);
    },
    reason(piece) {
      if (piece) emit("reasoning", piece);
    },
    close() {
      splitter.end();
      isOpen = false;
      return whole;
    },
  };
}
