import type { Address } from "../address/address.ts";
import type { Selected } from "../address/globs.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { type Failure, fail, type Problem, type Result } from "../contracts/result.ts";
import type { Toolset } from "../functionality/toolset.ts";
import type { Connector, Page } from "../ports/connector.ts";
import type { Formats } from "../ports/formats.ts";
import type { System } from "../ports/system.ts";
import type { Settings } from "../settings/settings.ts";
import type { Entries } from "../state/entries.ts";
import type { WorkerState } from "../state/worker.ts";
import type { Streams } from "../streams/streams.ts";
import type { AnchoredLines } from "../text/anchors.ts";
import type { Interval } from "../text/intervals.ts";
import type { Outline } from "../text/outline.ts";
import type { Pages } from "./remote.ts";

/** What a worker's addresses can reach. */
export interface World {
  readonly settings: Settings;
  readonly system: System;
  readonly formats: Formats;
  readonly self: WorkerState;
  readonly shared: Entries;
  /** Read-only documents under `worker://~/_plurnk/`. */
  readonly generated: Entries;
  /** Absent in a workspace with no files. */
  readonly checkout?: Checkout;
  readonly tools: Toolset;
  readonly streams: Streams;
  readonly pages: Pages;
  /** Aborts when the loop must stop where it is. Whatever has not been recorded by then is done again on resuming. */
  readonly signal: AbortSignal;
  fetch(connector: Connector, url: string): Promise<Result<Page>>;
  worker(name: string): Promise<WorkerState | undefined>;
  /** The output so far of a running stream. */
  output(worker: string, path: string): Record<string, string> | undefined;
}

/** One channel of something that has an address, as text. */
export interface Resource {
  /** Canonical: for a link, that of the file it leads to. */
  address: string;
  mimetype: string;
  channel: string;
  lines: AnchoredLines;
  /** Whether its lines are shown with anchors. */
  anchored: boolean;
  /** Its other channels, with their weights. */
  channels?: Record<string, number>;
  /** For the row that shows it. */
  facts?: Record<string, unknown>;
  /** Lines that were trimmed away. They are blank in `lines`, so that the rest keep their numbers. */
  gone?: Interval[];
  /** How it is stored, for a file or an entry. */
  stored?: Stored;
}

export interface Stored {
  address: string;
  bytes: Uint8Array;
  /** The same as text, byte-order mark included; absent where no text would give the bytes back. */
  text?: string;
  /** Of the text after any byte-order mark. Where this is given, `text` is decoded only if it is asked for. */
  outline?: Outline;
  binary: boolean;
  mode?: number;
  /** It was reached through a symbolic link of that name. */
  link?: string;
}

/** A place that may be written, and what it holds now. */
export interface Slot {
  address: string;
  stored?: Stored;
}

/** One kind of address. */
export interface Scheme {
  /** Set where the resources live outside the engine. */
  connector?: Connector;
  /** The paths that an address selects. They need not all exist. */
  select(address: Address, world: World): Promise<Result<Selected>>;
  read(address: Address, world: World): Promise<Result<Resource>>;
  /** What is stored there, text or not. Absent where everything is text. */
  load?(address: Address, world: World): Promise<Result<Stored>>;
  /** Absent where nothing can be written. */
  slot?(address: Address, world: World): Promise<Result<Slot>>;
  /** The one name of whatever several addresses may lead to. */
  identify?(address: Address, world: World): Promise<string | undefined>;
  /** Lengths known without reading, or undefined for what is absent. */
  lengths?(paths: readonly string[], world: World): Promise<(number | undefined)[]>;
}

export const notFound = (address: string, recovery: string): Failure =>
  fail(404, "not-found", `There is nothing at ${address}.`, { recovery });

export const unknownChannel = (address: string, channel: string, known: readonly string[]): Failure =>
  fail(404, "unknown-channel", `${address} has no channel #${channel}.`, {
    channels: known,
    recovery: "Leave the # out for the first channel.",
  });

export const failure = (problem: Problem): Failure => ({ ok: false, problem });
