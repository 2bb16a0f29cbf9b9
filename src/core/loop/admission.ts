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
  if (unparsedTail) return problem(400, "invalid-emission", `Line ${unparsedTail.from.line}: ${unparsedTail.reason}`);
  if (!outside.some(({ text }) => /^### log:\/\/\/\d+\/\d+\/\d+\//m.test(text))) return undefined;
  return problem(
    400,
    "invalid-emission",
    "It holds a log row. Only the engine writes those: end your response, and the results will follow.",
  );
}
