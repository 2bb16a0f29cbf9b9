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

/** A room's start: its seats, its limits and when it expires. */
export interface Opened extends Decided {
  is: "opened";
  /** Those who were admitted, each with the entries of its role and overlays. */
  seats: { participant: string; entries: Binding[] }[];
  limits: Limits;
  expiresAt: number;
}

/** Another node has joined a room. */
export interface PeerJoined extends Joined {
  is: "joined";
  peer: string;
}

/** Who spoke in a room, and what it cost. */
export interface Uttered {
  speaker: string;
  role: string;
  /** The peer that it came from. */
  node?: string;
  model?: string;
  charge: Charge;
}

/** A participant's bid for a room's task. */
export interface BidMade extends Uttered, Bid {
  is: "bid";
}

/** Whose bid won a room's task. */
export interface Award extends Decided {
  is: "award";
  winner: string;
  /** The bidders, the best first. */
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

/** What one participant said in its turn. */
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
