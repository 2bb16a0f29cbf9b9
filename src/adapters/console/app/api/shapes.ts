// What the server's actions give, as docs/server.md describes them.
import type {
  Accounting,
  Explanation,
  Inspection,
  LogRow,
  Problem,
  Progress,
  Proposal,
  ProposedFile,
  TurnSummary,
  TurnView,
  Undertaking,
  WorkerSummary,
  WorkspaceInfo,
} from "../../../../core/api.ts";

export type Bill = Omit<Accounting, "requests"> & { requests: number; unpriced: number };

export type Row = LogRow & { clipped?: boolean };

export type Turn = Omit<TurnSummary, "usage"> & { usage: Bill };

export interface Loop {
  loop: number;
  status: number;
  model?: string;
  problem?: Problem;
  usage: Bill;
}

export interface Status extends Progress {
  state: "idle" | "running" | "asking" | "parked" | "stopped" | "elsewhere";
  reason?: Problem;
  interrupts: string[];
  loops: Loop[];
  usage: Bill;
  workers: WorkerSummary[];
}

/** A flow or a room, less all that was said in it. */
export interface Outline extends Pick<Undertaking, "id" | "kind" | "name" | "at" | "passages"> {
  state: Exclude<Status["state"], "idle" | "parked"> | "ended";
  /** Its ending's, or else 202. */
  status: number;
  reason?: Problem;
}

export type Passage = Undertaking["passages"][number] & { status: number; usage: Bill };

export interface Account extends Outline, Pick<Undertaking, "subject" | "entries" | "ending"> {
  passages: Passage[];
  usage: Bill;
}

export interface Results {
  "undertaking.list": { undertakings: Outline[] };
  "undertaking.read": Account;
  "undertaking.resume": { id: string };
  "undertaking.cancel": { status: number };
  "passage.read": { content?: string };
  "workspace.list": { workspaces: WorkspaceInfo[] };
  "workspace.attach": WorkspaceInfo;
  "workspace.create": WorkspaceInfo;
  "workspace.workers": { workers: WorkerSummary[] };
  "worker.status": Status;
  "log.read": { rows: Row[]; next?: string; previous?: string };
  "turn.list": { turns: Turn[] };
  "turn.read": TurnView;
  "proposal.read": ProposedFile;
  "policy.inspect": Inspection;
  "policy.explain": Explanation;
  "loop.inject": { loop: number };
  "loop.cancel": { cancelled: boolean };
}

export interface Schema {
  type?: unknown;
  title?: unknown;
  description?: unknown;
  default?: unknown;
  enum?: unknown;
  properties?: unknown;
  required?: unknown;
}

export interface Interrupt {
  id: string;
  message?: string;
  responseSchema: Schema;
  expiresAt?: string;
  metadata: { worker: string };
}

/** An interrupt. It is a question unless it has a `proposal`, which is the arguments of its tool call. */
export type Request = Interrupt & { proposal?: Omit<Proposal, "id"> };

export type Reply = { status: "resolved"; payload: unknown } | { status: "cancelled" };

/** The events that the console acts on. It lets the rest pass. */
export type ServerEvent =
  | { type: "RUN_STARTED" | "STEP_STARTED" | "REASONING_START" }
  | { type: "RUN_FINISHED"; result?: unknown; outcome?: { interrupts?: Interrupt[] } }
  | { type: "RUN_ERROR"; metadata: { problem: Problem } }
  | { type: "REASONING_MESSAGE_CONTENT"; delta: string }
  | { type: "TOOL_CALL_ARGS"; toolCallId: string; delta: string }
  | { type: "CUSTOM"; name: string; value: { worker?: string; text?: string; notice?: { message: string } } };
