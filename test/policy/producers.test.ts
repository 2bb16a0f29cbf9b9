import type { PolicyFiles } from "fenceline";
import { describe, expect, test } from "vitest";
import { answer } from "../support/harness.ts";
import { rule, table } from "../support/policy.ts";
import { answering, spinning, trapping } from "../support/wasm.ts";
import { databaseFile, deciding, evidence, recordsIn, scripted, stage } from "./stage.ts";

const HOOK = "assemble-prompt";
const WITHOUT_RECAP = { kind: "order", "candidate/ids": ["card", "policy", "instructions", "log", "budget"] };
const SETTINGS = { recap: "RECAP" };

const script = (body: string) => scripted(HOOK, body);
const wasm = (bytes: Uint8Array) => ({ [`${HOOK}.wasm`]: bytes });

const dropping = (...predicates: string[]) => ({
  "a.json": table(HOOK, rule({ kind: "drop-candidate" }, ...predicates)),
});

const KEEPING_REQUIRED =
  'return { kind: "order", "candidate/ids": offer.candidates.filter((one) => one.required).map((one) => one.id) }';

test.each<[string, PolicyFiles]>([
  ["a script", script(KEEPING_REQUIRED)],
  ["a module", wasm(answering(JSON.stringify(WITHOUT_RECAP)))],
  [
    "a table that reads a process's evidence",
    { ...evidence(`say '[{"candidate/id":"recap","flag":true}]'`), ...dropping("candidate/evidence-flag eq true") },
  ],
])("%s changes what the engine does", async (_, files) => {
  const { activate, run, model } = await stage(() => answer(), { settings: SETTINGS });
  await activate(files);
  expect((await run()).problem).toBeUndefined();
  expect(model.packets[0].user).not.toContain("RECAP");
});

describe("a producer", () => {
  test.each<[string, PolicyFiles, string]>([
    ["script that loops", script("for (;;);"), "producer/timeout"],
    ["script that throws its input", script("throw new Error(JSON.stringify(offer))"), "producer/crash"],
    [
      "script that changes its offer",
      script(`offer.candidates.push({ id: "x", required: true });${KEEPING_REQUIRED}`),
      "decision/not-contained",
    ],
    [
      "script that answers another hook",
      script(deciding({ "hook/id": "score-candidate" })),
      "offer/invocation-mismatch",
    ],
    ["module that loops", wasm(spinning()), "producer/timeout"],
    ["module that traps", wasm(trapping()), "producer/crash"],
    ["module that drops the log", wasm(answering('{"kind":"order","candidate/ids":[]}')), "decision/not-contained"],
    ["process that hangs", evidence("read -r more"), "producer/timeout"],
    ["process that exits", evidence("exit 1"), "producer/crash"],
    ["process that decides", evidence(`echo '${JSON.stringify(WITHOUT_RECAP)}'`), "producer/output-malformed"],
    ["process that makes up a candidate", evidence(`say '[{"candidate/id":"x"}]'`), "decision/not-contained"],
    ["process that answers another offer", evidence("say [] other"), "offer/digest-mismatch"],
    ["process that contradicts itself", evidence(`say '[{"flag":true},{"flag":false}]'`), "decision/ambiguous"],
  ])("that is a %s refuses if required, and is left out if advisory", async (_, files, code) => {
    const [file] = Object.keys(files);
    const under = async (mode: "required" | "advisory") => {
      const storage = databaseFile();
      const { activate, run, model } = await stage(() => answer(), { storage, settings: SETTINGS });
      await activate({ ...files, ...dropping("candidate/id eq recap") }, { producers: { [file]: { mode } } });
      const result = await run();
      return { result, packets: model.packets, decision: (await recordsIn(storage, "decisions/"))[0] };
    };
    const [required, advisory] = await Promise.all([under("required"), under("advisory")]);
    expect(required).toMatchObject({ packets: [], decision: { status: "refused", code } });
    expect(required.result.problem).toMatchObject({ code, boundary: HOOK, source: `test/${file}` });
    expect(required.result.problem?.detail).not.toContain("candidates");
    expect([advisory.result.status, advisory.decision.status]).toEqual([200, "partially-narrowed"]);
    expect(advisory.decision.contributions).toContainEqual(expect.objectContaining({ ref: `test/${file}`, code }));
    expect(advisory.packets[0].user).not.toContain("RECAP");
  });
});
