import type { Problem } from "../contracts/result.ts";
import { ok } from "../contracts/result.ts";
import type { Rules } from "../decisions/governor.ts";
import { isRefusal } from "../decisions/refusals.ts";
import type { Decide } from "../decisions/transforms.ts";
import { auditStream, HOUR } from "../journal/stream.ts";
import type { Session } from "./session.ts";

/** Where one workspace puts its questions to policy, and keeps the record of the answers. */
export class Oversight {
  readonly #session: Session;
  #stream: { hour: number; name: string; position: number; apply(): void } | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Each session starts a stream of its own every hour, so none has to be read before it is written. */
  audit(worker: string, fact: object): void {
    const { id, state, journal, services } = this.#session;
    const at = services.system.now();
    const hour = Math.floor(at / HOUR);
    if (this.#stream?.hour !== hour)
      this.#stream = { hour, name: auditStream(id, services.system), position: 0, apply: () => {} };
    journal.record(this.#stream, { at, workspace: state.name, worker, ...fact });
  }

  /** Keeps a Problem for the operator to find, if policy caused it. */
  noteRefusal(worker: string, cause: Problem | undefined): void {
    if (!cause || !isRefusal(cause)) return;
    const { code, boundary, source, axis, invocation, offer, retryable = false } = cause;
    this.audit(worker, { type: "refusal", code, boundary, source, axis, invocation, offer, retryable });
  }

  /** How a worker asks hooks. An answer given under rules that changed meanwhile is not used. */
  decider(worker: string, rulesNow: () => Rules, cause: () => string): Decide {
    const { state } = this.#session;
    const decide: Decide = async (hook, question) => {
      const rules = rulesNow();
      if (rules.refusal) return { ok: false, problem: rules.refusal };
      if (!rules.asks(hook)) return ok(undefined);
      const { candidates, context } = await question();
      const place = {
        workspace: state.name,
        owner: state.created?.labels?.owner,
        worker,
        impact: rules.settings.impact,
      };
      const asker = { cause: cause(), audit: (fact: object) => this.audit(worker, fact) };
      const decision = await rules.decide(hook, { candidates, context: { ...place, ...context } }, asker);
      return rulesNow() === rules ? decision : decide(hook, question);
    };
    return decide;
  }
}
