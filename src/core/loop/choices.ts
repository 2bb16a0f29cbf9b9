import { done, ok, type Problem, problem, type Result } from "../contracts/result.ts";
import type { Fields } from "../decisions/offer.ts";
import { refuse } from "../decisions/refusals.ts";
import { type Route, stored } from "../models/routes.ts";
import { sectionsOnOffer } from "../packet/sections.ts";
import { weightOf } from "../text/characters.ts";
import { outOfTurns, overspent } from "./budgets.ts";
import { endLoop, halt } from "./closing.ts";
import type { LoopContext } from "./context.ts";
import { routesOnOffer, selectRoute } from "./routing.ts";

// Where a loop lets the operator's policy choose. With none, each takes the first thing on offer.

const placeOf = ({ team }: LoopContext): Fields => ({ purpose: team.purpose, depth: team.depth });

/** Settles a new loop's model, sections and schema. They are asked once, so that its packets keep their prefix. */
async function chooseTerms(context: LoopContext): Promise<Result<void>> {
  const { loop, self, team, routes } = context;
  const length = loop.prompts.reduce((sum, { text }) => sum + text.length, self.sent.logLength);
  const about = { purpose: team.purpose, depth: team.depth, "token-estimate": weightOf(length) };
  const route = await selectRoute(routes[0] as Route, about, context);
  if (!route.ok) return route;

  const sections = loop.terms.single
    ? ok(undefined)
    : await context.decide("assemble-prompt", () => ({
        candidates: sectionsOnOffer(loop.terms),
        context: placeOf(context),
      }));
  if (!sections.ok) return sections;

  const { named } = loop.terms.output ?? {};
  const schema =
    named &&
    (await context.decide("select-output-schema", () => ({
      candidates: named.map(({ name }, index) => ({ id: name, default: index === 0 })),
      context: placeOf(context),
    })));
  if (schema && !schema.ok) return schema;

  const chosen = {
    route: route.value && stored(route.value),
    sections: sections.value?.outcome["candidate/ids"],
    schema: schema?.value?.outcome["candidate/id"],
  };
  if (Object.values(chosen).some(Boolean)) context.record({ type: "chosen", chosen });
  return done;
}

/** Whether the loop may take another turn. If not, it has been ended or set aside. */
export async function mayBegin(context: LoopContext): Promise<boolean> {
  const { refusal } = context.rules;
  if (refusal) return halt(context, refusal).then(() => false);
  const spent = outOfTurns(context) ?? overspent(context);
  const chosen = !spent && context.loop.turns === 0 ? await chooseTerms(context) : done;
  const cause = spent ?? (chosen.ok ? undefined : chosen.problem);
  if (cause) await endLoop(context, cause);
  return !cause;
}

/** After an answer that does not fit its schema: whether the model, or another, may try again. */
export async function chooseRepair(context: LoopContext): Promise<Result<{ retries: boolean; route?: Route }>> {
  const { loop, settings, routes } = context;
  const [current, attempt] = [routes[0] as Route, loop.refusedAnswers + 1];
  if (attempt >= settings.outputAttempts) return ok({ retries: false });
  const other = (): Route | undefined => routesOnOffer(current, context).find(({ route }) => route !== current)?.route;
  const decision = await context.decide("select-repair-profile", () => ({
    candidates: [{ id: "ask-again" }, ...(other() ? [{ id: "ask-another-route" }] : []), { id: "fail" }],
    context: { ...placeOf(context), attempt, model: current.id },
  }));
  if (!decision.ok) return decision;
  const profile = decision.value?.outcome["candidate/id"];
  return ok({ retries: profile !== "fail", route: profile === "ask-another-route" ? other() : undefined });
}

/** After a turn that would be followed by another: why it is not, if policy says so. A 202 can be resumed. */
export async function chooseNextStep(failures: () => number, context: LoopContext): Promise<Problem | undefined> {
  const { modelTurns, spend, strikes } = context.loop;
  const decision = await context.decide("choose-next-step", () => ({
    candidates: [{ id: "continue" }, { id: "pause" }, { id: "stop" }],
    context: {
      ...placeOf(context),
      ...{ turns: modelTurns + 1, tokens: spend.tokens, failures: failures(), strikes },
      "cost-usd": spend.unpriced ? undefined : Number(spend.toString()).toFixed(6),
    },
  }));
  if (!decision.ok) return decision.problem;
  const { outcome, offer } = decision.value ?? {};
  const deciding = { boundary: "choose-next-step", invocation: offer?.["invocation/id"] };
  if (outcome?.["candidate/id"] === "stop")
    return refuse("decision/denied", "The operator's policy has stopped the loop.", deciding).problem;
  const detail = "The operator's policy has paused the loop for review.";
  return outcome?.["candidate/id"] === "pause" ? problem(202, "paused-for-review", detail, deciding) : undefined;
}
