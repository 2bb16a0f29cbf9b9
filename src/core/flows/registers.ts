import { isRecord } from "../contracts/json.ts";
import { ok, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import type { Verdict } from "./offers.ts";
import { readTemplate, render } from "./templates.ts";

/** Where a product came from. Its text is in the log of `worker`. */
export interface ProductRecord {
  /** The step, and which time round it was: `draft#1`. */
  id: string;
  /** The products that went into it. */
  parents: string[];
  digest: string;
  worker?: string;
  model?: string;
  /** The binding of the strategy that made it of its parents. */
  entry?: unknown;
}

/** How a flow came to its product. */
export interface FlowDetails {
  /** The id of the chosen product, which is the last of `lineage`. */
  product: string;
  /** With a schema, the product as a value. */
  output?: unknown;
  /** The product and all that it descends from, oldest first. */
  lineage: ProductRecord[];
}

interface Register {
  /** What a template sees. */
  value: unknown;
  /** The products that a reader of it descends from. */
  parents: string[];
  product?: { id: string; content: string; output?: unknown };
  verdict?: Verdict;
}

const unmade = (name: string, place: string): Result<never> =>
  refuse("flow/step-failed", `${place} needs ${name}, and the flow has not made it.`, {
    boundary: "flow",
    axis: place,
  });

/** What a flow's steps have made. A product or a verdict is the engine's own, so a rendered value cannot pose as one. */
export class Registers {
  /** Opaque refs, which no template can read. */
  readonly offers = new Map<string, string>();
  readonly #registers = new Map<string, Register>();
  readonly #records = new Map<string, ProductRecord>();

  constructor(input: string) {
    this.set("input", { value: input, parents: [] });
  }

  set(name: string, register: Register): void {
    this.#registers.set(name, register);
  }

  setProduct(name: string, record: ProductRecord, content: string, output: unknown): void {
    this.#records.set(record.id, record);
    this.set(name, {
      value: output === undefined ? content : output,
      parents: [record.id],
      product: { id: record.id, content, output },
    });
  }

  setVerdict(name: string, settled: Verdict | { refused: string }): void {
    this.set(name, { value: settled, parents: [], verdict: "refused" in settled ? undefined : settled });
  }

  /** A template is given only the registers that it names, which are then the parents of what it makes. */
  render(template: unknown, place: string): Result<Pick<Register, "value" | "parents">> {
    const { names } = readTemplate(template);
    const read = [...this.#registers].filter(([name]) => names.includes(name));
    const rendered = render(template, Object.fromEntries(read.map(([name, { value }]) => [name, value])), place);
    return rendered.ok
      ? ok({ value: rendered.value, parents: [...new Set(read.flatMap(([, { parents }]) => parents))] })
      : rendered;
  }

  verdict(name: string, place: string): Result<Verdict> {
    const { verdict } = this.#registers.get(name) ?? {};
    return verdict ? ok(verdict) : unmade(name, place);
  }

  /** Those that a branch has skipped are left out. A structured one may give its own `score`. */
  products(
    names: readonly string[],
    place: string,
  ): Result<{ name: string; id: string; content: string; score?: string }[]> {
    const made = names.flatMap((name) => {
      const { product } = this.#registers.get(name) ?? {};
      const score = isRecord(product?.output) ? product.output.score : undefined;
      return product
        ? {
            name,
            id: product.id,
            content: product.content,
            score: typeof score === "number" && Math.abs(score) < 1e9 ? score.toFixed(6) : undefined,
          }
        : [];
    });
    return made.length > 0 ? ok(made) : unmade(names.join(" or ") || "a product", place);
  }

  /** The flow's outcome. There is no falling back on the latest product. */
  chosen(name: string): Result<{ content: string; details: FlowDetails }> {
    const { product } = this.#registers.get(name) ?? {};
    if (!product) return unmade(name, "finish");
    const ancestors = new Set([product.id]);
    for (const id of ancestors) for (const parent of this.#records.get(id)?.parents ?? []) ancestors.add(parent);
    const lineage = [...this.#records.values()].filter(({ id }) => ancestors.has(id));
    return ok({ content: product.content, details: { product: product.id, output: product.output, lineage } });
  }
}
