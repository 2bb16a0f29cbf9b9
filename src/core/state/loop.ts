import { Spend } from "../accounting/bill.ts";
import type { RequestAccounting } from "../contracts/accounting.ts";
import type { Problem } from "../contracts/result.ts";
import type {
  Choices,
  Decision,
  Emission,
  Ending,
  FactOf,
  LoopTerms,
  Moment,
  StreamEnd,
  StreamStart,
  TurnKind,
} from "../journal/facts.ts";
import type { Change } from "../journal/writes.ts";

/** The open turn of a loop: enough to carry on from wherever it stopped. */
export interface Turn {
  readonly number: number;
  readonly kind: TurnKind;
  /** How many rows it has. */
  rows: number;
  /** The weight of the packet built for it. */
  weight?: number;
  /** Emissions refused so far. */
  refused: number;
  /** The admitted emission, or the engine's or client's text. */
  program?: Emission;
  /** The length of the log when its operations began. */
  logStart: number;
  readonly doneSteps: Set<number>;
  proposal?: FactOf<"proposed"> & { decision?: Decision };
  writing?: FactOf<"write.begun">;
  calling?: FactOf<"call.begun">;
  readonly changes: Change[];
  /** The answers to its BAREs, by step. */
  asides?: Map<number, Emission>;
}

/** One task of a worker, from prompt to final status. */
export interface Loop {
  readonly number: number;
  readonly terms: LoopTerms;
  readonly prompts: FactOf<"prompt">[];
  chosen: Choices;

  promptsSeen: number;
  /** Of every kind, the open one included. */
  turns: number;
  modelTurns: number;
  turn?: Turn;
  activeMs: number;
  parked?: { reason?: Problem; until?: number };
  /** Parks in a row with nothing new in between but a poll. */
  polls: number;
  /** How it is going to end. */
  closing?: Ending;
  ending?: Ending;

  /** The workers that it has started, or set going again. */
  children: readonly string[];
  /** The writes, commands and calls that it has begun. */
  effects: number;
  strikes: number;
  /** Of the latest turns. */
  fingerprints: string[];
  /** Every emission of the last turn was refused. */
  recovering: boolean;
  /** Requests in a row that the provider found too long. */
  overflows: number;
  refusedAnswers: number;
  lastReply?: string;

  readonly requests: RequestAccounting[];
  /** Those of its descendants. */
  readonly delegated: RequestAccounting[];
  /** Of both. */
  readonly spend: Spend;
  /** Requests that have been sent and not answered. */
  unanswered: FactOf<"request">[];
}

export const newLoop = (number: number, terms: LoopTerms): Loop => ({
  number,
  terms,
  prompts: [],
  chosen: {},

  promptsSeen: 0,
  turns: 0,
  modelTurns: 0,
  activeMs: 0,
  polls: 0,
  children: [],
  effects: 0,
  strikes: 0,
  fingerprints: [],
  recovering: false,
  overflows: 0,
  refusedAnswers: 0,
  requests: [],
  delegated: [],
  spend: new Spend(),
  unanswered: [],
});

/** The name of the schema that a loop's answer must fit, where it was given several. */
export const schemaNameOf = ({ chosen, terms }: Loop): string | undefined =>
  chosen.schema ?? terms.output?.named?.[0]?.name;

/** A loop as a fork remembers it: over, and paid for by another. */
export const asHistory = ({ number, terms, prompts, turns, closing, ending }: Loop): Loop => ({
  ...newLoop(number, terms),
  prompts: [...prompts],

  turns,
  ending: ending ?? closing ?? { status: 200 },
});

export interface StreamState extends StreamStart {
  end?: StreamEnd;
  remains?: string;
  /** What of its output is in the journal before it ends. */
  kept?: Record<string, string>;
}

/** A change to a file, as undo needs it. */
export interface Written extends Moment {
  order: number;
  change: Change;
}

/** What requests have taught about one model. */
export interface RouteState {
  /** The latest answered requests. */
  samples: { tokens: number; weight: number }[];
  /** The weight of the last packet that it answered. */
  answeredWeight?: number;
  limit?: FactOf<"limit">;
}
