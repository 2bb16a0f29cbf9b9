import { type ParseResult, parse } from "../../parser/index.ts";
import { type Problem, problem } from "../contracts/result.ts";
import type { Emission, FactOf, TurnKind } from "../journal/facts.ts";

const readings = new WeakMap<Emission, ParseResult>();

/** Admission and the turn that follows it share one parse. */
export function readProgram(program: Emission, kind: TurnKind, vocabulary?: FactOf<"vocabulary">): ParseResult {
  const tier = kind === "inference" ? "model" : kind === "operation" ? "client" : "program";
  const reading =
    readings.get(program) ??
    parse(program.text, {
      tier,
      cutOff: program.cutOff,
      executors: vocabulary?.executors,
      jsonBodyExecutors: vocabulary?.json,
    });
  readings.set(program, reading);
  return reading;
}

/** Why none of an emission may run, if so. */
export function objection(emission: Emission, vocabulary?: FactOf<"vocabulary">): Problem | undefined {
  const { unparsedTail, outside } = readProgram(emission, "inference", vocabulary);
  const refuse = (detail: string): Problem => problem(400, "invalid-emission", detail);
  // The output limit can fall anywhere, and asking again would only reach it again.
  if (unparsedTail && !emission.cutOff) return refuse(`Line ${unparsedTail.from.line}: ${unparsedTail.reason}`);
  if (!outside.some(({ text }) => /^### log:\/\/\/\d+\/\d+\/\d+\//m.test(text))) return undefined;
  return refuse("It holds a log row. Only the engine writes those: end your response, and the results will follow.");
}
