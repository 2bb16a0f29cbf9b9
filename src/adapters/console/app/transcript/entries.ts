import type { Loop, Row } from "../api/shapes.ts";
import { turnName } from "../format.ts";

/** An operation, with the rows that its command's output later came in. */
export interface Step {
  row: Row;
  outputs: Row[];
}

/** A stretch of a log, as a person reads it. */
export type Entry = { key: string } & (
  | { kind: "prompt" | "message" | "speech"; row: Row }
  | { kind: "steps" | "survey"; turn: string; steps: Step[] }
  | { kind: "ending"; loop: Loop }
);

export function factOf({ facts }: Row, name: string): string | undefined {
  const value = facts?.[name];
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}

function kindOf({ op, origin, operands, pattern, status, turn, body }: Row): Exclude<Entry["kind"], "ending"> {
  if (op === "SEND" && operands?.[0]?.startsWith("prompt:") && (origin === "user" || origin === "worker"))
    return "prompt";
  if (op === "SEND" && origin === "worker" && body && status === 200) return "message";
  if (origin === "_plurnk" && turn === 1) return "survey";
  const isAddressedToNobody = !origin && !operands && !pattern && (op === "SEND" || op === "KILL");
  return isAddressedToNobody && status === 200 ? "speech" : "steps";
}

export function entriesOf(rows: readonly Row[], loops: readonly Loop[]): Entry[] {
  const entries: Entry[] = [];
  const commands = new Map<string | undefined, Step>();
  const ended = loops.filter(({ status }) => status !== 202);
  const endLoopsBefore = (number: number): void => {
    for (let loop = ended[0]; loop && loop.loop < number; loop = ended[0]) {
      entries.push({ kind: "ending", key: `end ${loop.loop}`, loop });
      ended.shift();
    }
  };

  for (const row of rows) {
    endLoopsBefore(row.loop);
    const [kind, turn, last, key] = [kindOf(row), turnName(row), entries.at(-1), row.address];
    // The `ops` row repeats a turn's operations, and an answer with no body stands on the last reply.
    if (row.op === "ops" || (kind === "speech" && !row.body)) continue;
    const command = row.origin === "_plurnk" && row.facts?.terminal === true && commands.get(factOf(row, "source"));
    if (command) command.outputs.push(row);
    else if (kind === "steps" || kind === "survey") {
      const step = { row, outputs: [] };
      commands.set(row.address, step);
      if (last?.kind === kind && last.turn === turn) last.steps.push(step);
      else entries.push({ kind, key, turn, steps: [step] });
    } else if (kind === "prompt" && last?.kind === "survey") entries.splice(-1, 0, { kind, key, row });
    else entries.push({ kind, key, row });
  }
  endLoopsBefore(Infinity);
  return entries;
}
