// biome-ignore-all lint/suspicious/noTemplateCurlyInString: definitions name variables in this very syntax.
import { expect, test } from "vitest";
import { expandSecrets } from "../../src/adapters/system/secrets.ts";
import { problem, unwrap } from "../../src/core/contracts/result.ts";
import { problemOf } from "./support.ts";

const env = { KEY: 'a+b/"c$&', LONGER: 'a+b/"c$&-more', NESTED: "${KEY}", PORT: "40", EMPTY: "" };

test.each([
  ["Bearer ${KEY}", 'Bearer a+b/"c$&'],
  ["${NESTED}", "${KEY}"],
  ["${PORT:-80} ${ABSENT:-80} ${EMPTY:-}", "40 80 "],
  ["$KEY ${not a name}", "$KEY ${not a name}"],
])("%s expands to %s, at any depth", (written, expected) => {
  const { value } = unwrap(expandSecrets({ list: [{ "${KEY}": written }], count: 1 }, env, true));
  expect(value).toEqual({ list: [{ "${KEY}": expected }], count: 1 });
});

test("no definition can name the operator's passphrase", () => {
  const result = expandSecrets("${FENCELINE_OPERATOR_PASSPHRASE}", { FENCELINE_OPERATOR_PASSPHRASE: "open up" }, true);
  expect(problemOf(result).status).toBe(400);
});

test("every missing variable is named", () => {
  const result = expandSecrets(["${ABSENT}", "${KEY}", "${EMPTY}", "${toString}"], env, true);
  expect(problemOf(result)).toMatchObject({ status: 400, detail: expect.stringContaining("ABSENT, EMPTY, toString.") });
});

test.each(["${KEY}", "${ABSENT}", "${KEY:-x}"])("a definition that is not trusted cannot name %s", (written) => {
  expect(problemOf(expandSecrets({ written }, env, false)).status).toBe(403);
});

test("values are scrubbed as they are, from URLs and from JSON", () => {
  const { scrub, scrubProblem } = unwrap(expandSecrets("${KEY} ${LONGER} ${PORT}", env, true));
  const said = `401 ${env.LONGER} ${encodeURIComponent(env.KEY)} ${JSON.stringify(env.KEY)}`;
  expect(scrub(said)).toBe('401 ${LONGER} ${KEY} "${KEY}"');
  expect(scrubProblem(problem(502, "failed", env.KEY, { location: env.KEY }))).toEqual(
    problem(502, "failed", "${KEY}", { location: "${KEY}" }),
  );
});
