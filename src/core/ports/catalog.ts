import * as v from "valibot";

const text = (most: number) => v.optional(v.pipe(v.string(), v.maxLength(most)));
const Whole = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

/** Which of the known models to list, and which page of them. */
export const ModelCatalogQuery = v.strictObject({
  provider: text(128),
  /** Words that must all appear in the selector or the model's name, in any case. */
  search: text(256),
  /** `configured` keeps only the models that are ready. */
  availability: v.optional(v.picklist(["configured", "all"]), "all"),
  offset: v.optional(Whole, 0),
  limit: v.optional(v.pipe(Whole, v.minValue(1), v.maxValue(100)), 50),
});
export type ModelCatalogQuery = v.InferInput<typeof ModelCatalogQuery>;

/** Something that a model lacks before it can be used. */
export interface ReadinessCause {
  kind: "credential" | "configuration";
  /** Sets of environment variable names. Setting every name of any one set clears the cause. */
  alternatives: string[][];
}

/** Judged from the environment alone: a ready model's key may still be wrong, or its server down. */
export interface ModelReadiness {
  ready: boolean;
  causes: ReadinessCause[];
}

/** A known model, and whether it can be used here. */
export interface ModelCatalogEntry {
  /** What to pass as `model`. */
  selector: string;
  provider: string;
  providerName: string;
  model: string;
  modelName: string;
  limits: { contextTokens: number };
  readiness: ModelReadiness;
}

/** Entries are in the order of their selectors. */
export interface ModelCatalogPage {
  items: ModelCatalogEntry[];
  offset: number;
  total: number;
  /** Absent on the last page. */
  nextOffset?: number;
}
