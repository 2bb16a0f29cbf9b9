import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { act, type Subject } from "../api/client.ts";
import type { Reply, Request } from "../api/shapes.ts";
import { useKept } from "../kept.ts";
import { Code } from "../parts/code.tsx";
import { Diff } from "../parts/diff.tsx";
import { Name, Words } from "../parts/text.tsx";
import { Trouble, useAttempt } from "../parts/trouble.tsx";
import { Amendment } from "./amendment.tsx";

type Proposal = NonNullable<Request["proposal"]>;

/** What a person has begun, in place of accepting. */
type Begun = { reason: string } | { proposed: string; body: string };

interface Props {
  id: string;
  proposal: Proposal;
  subject: Subject;
  onReply(reply: Reply): void;
}

export function titleOf({ diff, host, targets }: Proposal): string {
  if (diff !== undefined) return targets.length > 1 ? `Change these ${targets.length} files?` : "Change this file?";
  return host === undefined ? "Run this?" : "Allow reading from this host?";
}

/** Every field of the proposal. A diff names its own files. */
function Terms({
  proposal: { op, targets, diff, command, cwd, env = {}, host, aside, risk },
}: {
  proposal: Proposal;
}): JSX.Element {
  const terms = [
    ...(diff === undefined ? [["With", op], ...targets.map((target) => ["On", target])] : []),
    ["In", cwd],
    ["From now on", host],
    ...Object.entries(env).map(([name, value]) => ["Variable", `${name}=${value}`]),
  ].filter(([, value]) => value !== undefined);
  return (
    <>
      {risk && (
        <p class="risk">
          Risk: <strong>{risk.class}</strong>. Policy (<Name text={risk.source} />) wants a person to decide this.
        </p>
      )}
      {aside && (
        <p class="why">
          The model says: <Words text={aside} />
        </p>
      )}
      {diff !== undefined && <Diff text={diff} />}
      {command !== undefined && <Code text={command} first={Infinity} />}
      {terms.length > 0 && (
        <dl class="terms">
          {terms.map(([name, value = ""]) => (
            <div>
              <dt>{name}</dt>
              <dd>
                <Name text={value} />
              </dd>
            </div>
          ))}
        </dl>
      )}
    </>
  );
}

export function ProposalForm({ id, proposal, subject, onReply }: Props): JSX.Element {
  const [begun, setBegun] = useKept<Begun>(id);
  const [reading, form] = [useAttempt(), useRef<HTMLFormElement>(null)];
  const [rejection, amendment] = [begun && "reason" in begun && begun, begun && "body" in begun && begun];
  const isAmendable = proposal.targets.length === 1 && /^--- .*\n\+\+\+ b\/.*\n(?!Not text)/.test(proposal.diff ?? "");
  useLayoutEffect(() => {
    if (!begun) return;
    form.current?.querySelector<HTMLElement>("input, textarea")?.focus();
    form.current?.lastElementChild?.scrollIntoView({ block: "nearest" });
  }, [begun === undefined]);

  function submit(event: Event): void {
    event.preventDefault();
    const payload = rejection
      ? { decision: "reject", reason: rejection.reason.trim() || undefined }
      : { decision: "accept", body: amendment ? amendment.body : undefined };
    onReply({ status: "resolved", payload });
  }

  const amend = (): Promise<boolean> =>
    reading.make(async () => {
      const file = await act("proposal.read", { id }, subject);
      if (file.ok) setBegun({ proposed: file.value.text, body: file.value.text });
      return file;
    });

  function back(): void {
    form.current?.closest("section")?.focus({ preventScroll: true });
    setBegun(undefined);
  }

  // The second half of a double click could land on the next proposal, which nobody has read.
  const once = (event: MouseEvent): void => void (event.detail > 1 && event.preventDefault());

  return (
    <form ref={form} onSubmit={submit}>
      <Terms proposal={proposal} />
      {amendment && <Amendment {...amendment} onChange={(body) => setBegun({ ...amendment, body })} />}
      {rejection && (
        <label class="field">
          Reason, for the model (optional)
          <input value={rejection.reason} onInput={({ currentTarget }) => setBegun({ reason: currentTarget.value })} />
        </label>
      )}
      <Trouble problem={reading.problem} isNews />
      <div class="actions" key={begun ? "begun" : "fresh"}>
        <button type="submit" class={rejection ? "primary danger" : "primary"} onClick={once}>
          {rejection ? "Reject" : amendment ? "Accept with my changes" : "Accept"}
        </button>
        {begun ? (
          <button type="button" onClick={back}>
            Back
          </button>
        ) : (
          <>
            {isAmendable && (
              <button type="button" onClick={amend}>
                Amend…
              </button>
            )}
            <button type="button" onClick={() => setBegun({ reason: "" })}>
              Reject…
            </button>
          </>
        )}
      </div>
    </form>
  );
}
