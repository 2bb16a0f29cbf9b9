import { fail, ok, type Result } from "../../../core/contracts/result.ts";
import type { Match, Source } from "../../../core/ports/search.ts";
import type { Matcher } from "../../../parser/index.ts";
import type { FormatTable } from "../../formats/table.ts";
import { timedOut } from "../problems.ts";
import { eachMatch, isTextual, regexOf, type Seeker, seekerOf } from "./regex.ts";

/** The most matches that are listed for one text. Counting has no limit. */
const MAX_MATCHES = 1_000_000;

/** Counts the matches in a text, and adds them to `list` if there is one. It is synchronous, so that it can be timed. */
export type Matching = (source: Source, list?: Match[]) => Result<number>;

function textMatching(seeker: Seeker): Matching {
  return ({ key, text }, list) => {
    let count = 0;
    try {
      eachMatch(seeker, text, (start, end) => {
        count++;
        return !list || list.push({ start, end }) <= MAX_MATCHES;
      });
    } catch (error) {
      // The engine has run out of room for backtracking.
      if (error instanceof RangeError) return timedOut(key);
      throw error;
    }
    if (!list || count <= MAX_MATCHES) return ok(count);
    return fail(413, "too-many-matches", `The pattern matches ${key} more than ${MAX_MATCHES} times.`, {
      recovery: "Use a narrower pattern.",
    });
  };
}

/** A search asks again for each type of text, and for each file that it lists. */
const textMatchings = new WeakMap<Matcher, Matching>();

/** Loads what `matcher` needs for texts of one type. */
export async function matchingFor(matcher: Matcher, mimetype: string, formats: FormatTable): Promise<Result<Matching>> {
  if (isTextual(matcher)) {
    const regex = regexOf(matcher);
    if (!regex.ok) return regex;
    const matching = textMatchings.get(matcher) ?? textMatching(seekerOf(regex.value));
    textMatchings.set(matcher, matching);
    return ok(matching);
  }
  const selection = await (await import("./structure.ts")).selectionFor(matcher, mimetype, formats);
  if (!selection.ok) return selection;
  return ok((source, list) => {
    const matches = selection.value(source);
    if (!matches.ok) return matches;
    for (const match of matches.value) list?.push(match);
    return ok(matches.value.length);
  });
}
