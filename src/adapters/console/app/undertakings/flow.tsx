import type { JSX } from "preact";
import type { Definition, Step } from "../../../../core/flows/definition.ts";
import type { Verdict } from "../../../../core/flows/offers.ts";
import type { FlowDetails, ProductRecord } from "../../../../core/flows/registers.ts";
import type { Binding } from "../../../../core/registries/entry.ts";
import { plural } from "../../../../core/text/characters.ts";
import type { Account } from "../api/shapes.ts";
import { useAction } from "../api/use-action.ts";
import { lineOf } from "../format.ts";
import { Answer } from "../parts/answer.tsx";
import { Fold } from "../parts/fold.tsx";
import { Some } from "../parts/some.tsx";
import { Name, Words } from "../parts/text.tsx";
import { Loaded } from "../parts/trouble.tsx";
import { route } from "../route.ts";
import { Card, decider } from "./parts.tsx";

type Settled = ProductRecord | Verdict | { refused: string };

function purposeOf(step: Step): string {
  switch (step["step/kind"]) {
    case "passage":
      return step.mode === "loop" ? "a loop" : "a single call";
    case "render":
      return "computes a value";
    case "branch":
      return `goes to ${step.to} if ${step.if}`;
    case "repeat":
      return `goes back to ${step.from}, at most ${plural(Number(step.times), "time")}${step.while ? `, while ${step.while}` : ""}`;
    case "offer":
      return `makes an offer for ${step["hook/id"]}`;
    case "decision":
      return `asks policy to ${step["hook/id"]}`;
    case "fan-in":
      return `${step.strategy} of ${step.among.join(", ")}`;
    case "finish":
      return `with ${step.product}`;
  }
}

function outcomeOf(settled: Settled): string {
  if ("refused" in settled) return `Refused: ${settled.refused}`;
  if ("source" in settled)
    return `${settled.model ? `Chose ${settled.model}` : `Ranked ${settled.order?.join(", ") || "none"}`}, by ${decider(settled.source)}`;
  const strategy = (settled.entry as Binding | undefined)?.ref;
  return lineOf(
    settled.parents.length > 0 && `From ${settled.parents.join(", ")}`,
    strategy && `by ${strategy}`,
    settled.model,
  );
}

function Text({ id, product }: { id: string; product: string }): JSX.Element {
  const outcome = useAction("passage.read", { id, key: product }, { workspace: route.value.workspace });
  return <Loaded outcome={outcome}>{({ content = "" }) => <Answer text={content} />}</Loaded>;
}

/** One time that a step was taken. Its text is fetched when it is first opened. */
function Visit({ account, step, name }: { account: Account; step: Step; name: string }): JSX.Element {
  const settled = account.entries.find(({ key }) => key === name)?.value as Settled | undefined;
  const passage = account.passages.find(({ key }) => key === name);
  const honour = (account.ending?.details as FlowDetails | undefined)?.product === name && "The product";
  const outcome = settled && outcomeOf(settled);
  return (
    <Card {...{ account, passage, honour }} title={name} note={purposeOf(step)} isSettled={settled !== undefined}>
      {outcome && !passage && (
        <p class="quiet">
          <Name text={outcome} />
        </p>
      )}
      {settled && passage && (
        <Fold summary={<Name text={lineOf("Text", outcome)} />}>{() => <Text id={account.id} product={name} />}</Fold>
      )}
    </Card>
  );
}

/** The journal has nothing of a step that only computes or jumps, so only the others can be said to be still to come. */
function Unvisited({ step, hasEnded }: { step: Step; hasEnded: boolean }): JSX.Element {
  const { "step/kind": kind, "step/id": id } = step;
  return (
    <li class="card unvisited">
      <header>
        <h3>
          <Name text={id ?? kind} />
        </h3>
        <span class="quiet">
          <Name text={purposeOf(step)} />
        </span>
        {["passage", "decision", "fan-in"].includes(kind) && (
          <span class="state">{hasEnded ? "Not run" : "Not yet"}</span>
        )}
      </header>
    </li>
  );
}

export function Flow({ account }: { account: Account }): JSX.Element {
  const { subject, entries, passages, ending } = account;
  const { flow, input } = subject as { flow: Definition; input: string };
  const keys = [...new Set([...entries, ...passages].map(({ key }) => key))];
  const rows = flow.steps.flatMap((step, at): { step: Step; key: string; isVisit?: true }[] => {
    const prefix = `${step["step/id"] ?? `step-${at}`}#`;
    const visits = keys.filter((key) => key.startsWith(prefix));
    return visits.length > 0 ? visits.map((key) => ({ step, key, isVisit: true })) : [{ step, key: prefix }];
  });
  const details = ending?.details as FlowDetails | undefined;
  return (
    <>
      <div class="prompt">
        <Words text={input} />
      </div>
      {details && (
        <section class="card honoured" aria-label="Product">
          <header>
            <h3>Product</h3>
            <span class="quiet">
              <Name text={`made of ${details.lineage.map(({ id }) => id).join(", ")}`} />
            </span>
          </header>
          <Answer text={ending?.content ?? ""} />
        </section>
      )}
      <h2>Steps</h2>
      <Some items={rows} first={300} noun="steps">
        {(shown) => (
          <ol class="cards">
            {shown.map(({ step, key, isVisit }) =>
              isVisit ? (
                <Visit key={key} account={account} step={step} name={key} />
              ) : (
                <Unvisited key={key} step={step} hasEnded={ending !== undefined} />
              ),
            )}
          </ol>
        )}
      </Some>
    </>
  );
}
