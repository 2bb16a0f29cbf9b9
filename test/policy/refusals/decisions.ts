import { answer, op } from "../../support/harness.ts";
import { governed, refusalOf, rule, table } from "../../support/policy.ts";
import { classGuard, deciding, prefer, restrict, runUnder, scripted, stage } from "../stage.ts";

const HOOK = "assemble-prompt";

const ofScript = (body: string) => async () => (await runUnder(scripted(HOOK, body))).problem;

const unattended = (terms: object) => async () => {
  const { operator, run, rows } = await stage([op("sh", "true"), answer()]);
  await operator.attention(terms);
  return (await run({ proposals: "review" })).reason ?? (await rows("sh"))[0].problem;
};

export default {
  "offer/digest-mismatch": ofScript(deciding({ "offer/digest": `sha256:${"0".repeat(64)}` })),
  "offer/invocation-mismatch": ofScript(deciding({ "invocation/id": `nse-invocation:${"0".repeat(26)}` })),
  "decision/not-contained": ofScript('return { kind: "order", "candidate/ids": ["mine"] }'),
  "decision/unknown-outcome": ofScript('return { kind: "allow" }'),
  "producer/output-malformed": ofScript("return 7"),
  "producer/timeout": ofScript("for (;;);"),
  "producer/crash": ofScript("throw new Error()"),
  async "decision/ambiguous"() {
    const files = { "a.json": table(HOOK, rule(prefer("recap"))), "b.json": table(HOOK, rule(prefer("git-status"))) };
    return (await runUnder(files)).problem;
  },
  async "decision/denied"() {
    const { operator, one } = await stage();
    await operator.guard(classGuard);
    return (await one("sh", "true")).problem;
  },
  async "producer/budget-unavailable"() {
    const nine = [..."abcdefghi"].map((name) => scripted(HOOK, "return null", `${name}.`));
    return refusalOf((await governed()).activate(Object.assign({}, ...nine)));
  },
  async "producer/required-failed"() {
    const producers = { "judge.py": { "hook/id": HOOK, interpreter: "no-such-interpreter" } };
    return (await runUnder({ "policy.json": JSON.stringify({ producers }), "judge.py": "pass" })).problem;
  },
  async "guard/denied"() {
    const { operator, one } = await stage();
    await operator.guard(restrict("capability-use", "access:observe"));
    return (await one("EDIT (b.txt)", "b")).problem;
  },
  async "limit/exceeded"() {
    const { operator, run } = await stage(() => op("READ (a.txt)"));
    await operator.envelope({ maxTurns: 1 });
    return (await run()).problem;
  },
  "attention/deferred": unattended({
    overrides: [{ from: "2000-01-01T00:00:00Z", to: new Date(Date.now() + 3_600_000).toISOString(), available: false }],
  }),
  "attention/denied": unattended({ "prompts/max": 0, overflow: "deny" }),
};
