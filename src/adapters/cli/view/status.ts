import { billOf } from "../../../core/accounting/bill.ts";
import type { Accounting, RequestAccounting, RunEvent } from "../../../core/api.ts";
import { paint, visibleLine } from "../terminal.ts";
import { fit, widthOf } from "../tui/layout.ts";

const percent = (share: number): string => `${Math.round(100 * share)}%`;

export function gauge(share: number, cells: number): string {
  const filled = Math.min(cells, Math.ceil(share * cells));
  return "━".repeat(filled) + paint("dim", "┄".repeat(cells - filled));
}

/** What is estimated says so with `~`, and a sum that leaves out a reply of unknown price with `+`. */
function costOf({ costUsd, requests }: Accounting, isRoomy: boolean): string {
  if (costUsd === null) return isRoomy ? "cost unknown" : "$?";
  const dollars = Number(costUsd);
  const isEstimate = requests.some(({ cost }) => cost.kind === "estimated");
  const isPartial = requests.some(({ cost, outcome }) => cost.kind === "unknown" && outcome === "response");
  return `${isEstimate ? "~" : ""}$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 4 : 2)}${isPartial ? "+" : ""}`;
}

/** The figures of the status line. */
export class Status {
  model: string | undefined;
  #packet: { turn: number; weight: number; budget?: number } | undefined;
  #bill = billOf([]);

  get bill(): Accounting {
    return this.#bill;
  }

  /** For another conversation, in a workspace that has made these requests. */
  reset(requests: RequestAccounting[]): void {
    [this.#packet, this.#bill] = [undefined, billOf(requests)];
  }

  /** Children's requests count towards the bill. The turn and the context are those of `conversation` alone. */
  take(event: RunEvent, conversation: string): void {
    if (event.type === "turn" && event.worker === conversation) this.#packet = event;
    if (event.type === "response") this.#bill = billOf([...this.#bill.requests, event.accounting]);
  }

  #context(isRoomy: boolean): string | undefined {
    const { weight, budget } = this.#packet ?? {};
    if (weight === undefined) return undefined;
    const label = paint("dim", isRoomy ? "context" : "ctx");
    if (!budget) return `${label} ${paint("dim", `~${(weight / 1000).toFixed(1)}k`)}`;
    const share = weight / budget;
    const reading = isRoomy ? `${gauge(share, 10)} ${percent(share)}` : percent(share);
    return `${label} ${paint(share > 0.9 ? "red" : share > 0.7 ? "yellow" : "green", reading)}`;
  }

  /** On a narrow terminal the words get shorter, and then the model's name. */
  line(width: number): string {
    const { inputTokens, inputTokenDetails: { cacheReadTokens } = {}, requests } = this.#bill;
    const cache = inputTokens && cacheReadTokens !== undefined && `cache ${percent(cacheReadTokens / inputTokens)}`;
    const dim = (text: string | 0 | false | undefined): string => (text ? paint("dim", text) : "");
    const figures = (isRoomy: boolean): string =>
      [
        dim(this.#packet && `${isRoomy ? "turn " : "t"}${this.#packet.turn}`),
        this.#context(isRoomy),
        dim(cache),
        dim(requests.length > 0 && costOf(this.#bill, isRoomy)),
      ]
        .map((figure) => figure && (isRoomy ? dim(" · ") : "  ") + figure)
        .join("");
    const model = visibleLine(this.model ?? "no model");
    if (widthOf(model + figures(true)) <= width) return dim(model) + figures(true);
    const brief = figures(false);
    return dim(fit(model.slice(model.lastIndexOf("/") + 1), Math.max(6, width - widthOf(brief)))) + brief;
  }
}
