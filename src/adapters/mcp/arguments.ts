import { type OutputUnit, type SchemaDraft, Validator } from "@cfworker/json-schema";
import { isRecord } from "../../core/contracts/json.ts";
import { attempt } from "../system/errors.ts";
import { timed } from "../threads/timed.ts";
import type { Fault } from "../tools/calls.ts";
import type { ServerTool } from "./listing.ts";

/** A schema's patterns are a stranger's, and run on the event loop. */
const LONGEST_CHECK_MS = 250;

function draftOf({ $schema }: ServerTool["inputSchema"]): SchemaDraft {
  const declared = String($schema);
  if (declared.includes("draft-04")) return "4";
  return /draft-0[67]/.test(declared) ? "7" : declared.includes("2019-09") ? "2019-09" : "2020-12";
}

/** The validator also reports each fault once more for every level above it. */
const isEcho = ({ keyword }: OutputUnit): boolean =>
  ["properties", "items", "prefixItems", "$ref", "allOf", "false"].includes(keyword);

/** What is wrong with a tool's arguments. Where its schema is too broken or slow to tell, the server is left to judge. */
export function faultsOf({ inputSchema }: ServerTool, input: unknown): Fault[] {
  if (!isRecord(input)) return [{ place: "", message: "it must be a JSON object." }];
  let errors: OutputUnit[] = [];
  attempt(() =>
    timed(LONGEST_CHECK_MS, () => {
      ({ errors } = new Validator(structuredClone(inputSchema), draftOf(inputSchema)).validate(input));
    }),
  );
  const causes = errors.filter((error) => !isEcho(error));
  return (causes.length > 0 ? causes : errors).map(({ instanceLocation, error }) => ({
    place: instanceLocation.split("/").slice(1).join("."),
    message: error,
  }));
}
