import { scriptedModel } from "fenceline/testing";
import { finish, flowOf, passage, step } from "../../flows/steps.ts";
import { testEngine } from "../../support/harness.ts";
import { refusalOf } from "../../support/policy.ts";

async function start(...steps: object[]) {
  const engine = await testEngine({ model: scriptedModel(["text"]) });
  return engine.flow(await engine.workspace(), flowOf([passage("a"), ...steps, finish("a")]), "input");
}

export default {
  "flow/unbounded": () => refusalOf(start(step("repeat", { from: "a" }))),
  "flow/unknown-step": () => refusalOf(start(step("shell", {}))),
  "flow/undeclared-capability": () => refusalOf(start(passage("b", { mode: "loop" }))),
  "flow/step-failed": async () =>
    (await (await start(step("branch", { if: "a.approved", to: "end" }), { ...finish("a"), "step/id": "end" })).result)
      .problem,
};
