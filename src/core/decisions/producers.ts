import { parseJson } from "../contracts/json.ts";
import { ok, type Result } from "../contracts/result.ts";
import type { Fault, Program, Sandbox } from "../ports/sandbox.ts";
import { encode } from "../text/encoding.ts";
import { fixed } from "./bounds.ts";
import { schemaOf, tooLarge } from "./documents.ts";
import { answerTo, type Offer } from "./offer.ts";
import { DEFERRAL } from "./outcomes.ts";
import type { RefusalCode } from "./refusals.ts";
import type { Table } from "./table.ts";
import { refuseOffer } from "./validate.ts";

export const BACKENDS = ["table", "script", "wasm", "evidence"] as const;

/** Something that answers offers, and is not trusted. Its mode and priority are the operator's, never its own. */
export interface Producer {
  /** `package/file`. */
  ref: string;
  backend: (typeof BACKENDS)[number];
  /** If a required one fails, the work is refused. An advisory one is left out. */
  mode: "required" | "advisory";
  /** The highest is asked first. */
  priority: number;
  package: string;
  generation: number;
  answer(offer: Offer): Result<unknown> | Promise<Result<unknown>>;
}

const FAULTS: Record<Fault, RefusalCode> = {
  timeout: "producer/timeout",
  crash: "producer/crash",
  malformed: "producer/output-malformed",
  unavailable: "producer/required-failed",
};

export const tableAnswer =
  (table: Table): Producer["answer"] =>
  (offer) =>
    ok(answerTo(offer, table.evaluate(offer)));

/** A script or a module is run afresh for each offer, so it may give just an outcome, or null for none. */
export const codeAnswer =
  (program: Program, ref: string, sandbox: Sandbox | undefined): Producer["answer"] =>
  async (offer) => {
    const input = JSON.stringify(offer);
    if (encode(input).length > fixed("offerBytes")) return tooLarge("The offer", "offerBytes", offer["hook/id"]);
    const produced = await sandbox?.run(program, input, offer["backend/bounds"]);
    if (!produced) return refuseOffer(offer, FAULTS.unavailable, "this runtime runs no policy code.", ref);
    if (!produced.ok) return refuseOffer(offer, FAULTS[produced.fault], produced.detail, ref);
    const answer = parseJson(produced.output);
    if (program.backend === "evidence" || schemaOf(answer) !== undefined) return ok(answer);
    return ok(answerTo(offer, answer === null ? DEFERRAL : answer));
  };
