import * as v from "valibot";
import { fail, ok } from "../../../core/contracts/result.ts";
import type { Executor } from "../../../core/ports/executor.ts";
import { checkSource, readOptions } from "../call.ts";
import { jqDocument } from "../documents.ts";
import type { ExecutorOptions } from "../options.ts";
import { calculation } from "./launcher.ts";

const Flag = v.optional(v.boolean());
const Options = v.strictObject({ raw: Flag, compact: Flag, slurp: Flag });
const USAGE = 'Write [{"raw":true,"compact":true,"slurp":true}], or any part of that.';

/** The filter is copied onto jq's stack, and parsed input takes several times its own size of a 256 MiB heap. */
const LONGEST_FILTER = 16_384;
const LONGEST_INPUT = 32 * 2 ** 20;

export const jq = (options: ExecutorOptions): Executor => ({
  name: "jq",
  summary: "Filters JSON.",
  document: jqDocument,
  async prepare({ target, body: filter, options: given }) {
    const chosen = readOptions("jq", Options, given, USAGE);
    if (!chosen.ok) return chosen;
    const checked = checkSource(filter, "Put the filter in the body; `.` gives the whole input.");
    if (!checked.ok) return checked;
    const input = target ? await target.read() : ok("");
    if (!input.ok) return input;
    if (filter.length > LONGEST_FILTER || input.value.length > LONGEST_INPUT) {
      return fail(
        413,
        "too-large",
        `jq takes a filter of ${LONGEST_FILTER} characters and an input of ${LONGEST_INPUT}, at most.`,
        {
          recovery: "Give data as the target and not in the filter, and split a larger file with a command.",
        },
      );
    }
    const { raw, compact, slurp } = chosen.value;
    const flags = [raw && "-r", compact && "-c", slurp && "-s", !target && "-n"].filter(
      (flag) => typeof flag === "string",
    );
    return ok({
      effect: target ? "read" : "pure",
      command: filter,
      ...calculation({ kind: "jq", filter, input: input.value, flags }, options),
    });
  },
});
