import type { Binding } from "../registries/entry.ts";
import type { Charge, Limits } from "../undertakings/budget.ts";
import type { Bid } from "./answers.ts";
import type { Joined } from "./peers.ts";

// What a room settles, in the order that it does.

/** Who made a choice. The offer and what each producer said of it are in the audit, under `invocation`. */
export type Ruling =
  | { source: "distribution-default" }
  | { source: "operator"; invocation: string; offer: string; producers: { ref: string; generation: number }[] };

interface Decided {
  ruling: Ruling;
  /** The activations that governed the room then. It goes on only while all of them last. */
  generations: number[];
}

export interface Opened extends Decided {
  is: "opened";
  /** Those who were admitted, each with the entries of its role and overlays. */
  seats: { participant: string; entries: Binding[] }[];
  limits: Limits;
  expiresAt: number;
}

export interface PeerJoined extends Joined {
  is: "joined";
  peer: string;
}

export interface Uttered {
  speaker: string;
  role: string;
  /** The peer that it came from. */
  node?: string;
  model?: string;
  charge: Charge;
}

export interface BidMade extends Uttered, Bid {
  is: "bid";
}

export interface Award extends Decided {
  is: "award";
  winner: string;
  order: string[];
  /** If several bids were equal to the best. */
  tie?: { among: string[]; ruling: Ruling };
}

/** The first of `order` speaks. If there is none, the round is over. */
export interface Floor extends Decided {
  is: "floor";
  round: number;
  turn: number;
  order: string[];
}

export interface Turn extends Uttered {
  is: "turn";
  round: number;
  turn: number;
  said: string;
  /** Only the chair's turn has it, and only if it names an earlier turn of someone else's. */
  accepts?: number;
}

/** The `value` of a room's `entry` events. */
export type RoomEntry = Opened | PeerJoined | BidMade | Award | Floor | Turn;

/** How a room came to its answer. */
export interface RoomDetails {
  /** The turn that is the answer, and the chair's turn that accepted it. */
  accepted: { turn: number; speaker: string; by: string; at: number };
  /** Who spoke, in order. */
  speakers: string[];
  rounds: number;
}
