import { isKind } from "../../core/contracts/result.ts";
import type { Scene } from "./actions/action.ts";
import { readAction } from "./actions/index.ts";
import { follow } from "./follow.ts";
import { forward } from "./forward.ts";
import type { RunInput } from "./input.ts";
import { runOptions } from "./narrowing.ts";
import { threadOf } from "./places.ts";
import { problemOf } from "./problems.ts";
import type { Telling } from "./stream.ts";

/** Beyond waiting out a lease, what a holder may need to open a workspace. */
const OPENING_MS = 30_000;

export interface Arrival {
  input: RunInput;
  /** The body as it came. */
  body: string;
  /** Another instance has passed it on, so this one never does. */
  isForwarded: boolean;
  /** For the request's line in the log. */
  notes: Record<string, unknown>;
}

/** The body of a request that cancels the loop of a run's thread. */
function cancellationOf({ threadId, runId, forwardedProps }: RunInput): string {
  const { workspace, root } = forwardedProps.plurnk;
  const plurnk = { workspace, root, action: { kind: "loop.cancel" } };
  return JSON.stringify({ threadId, runId, forwardedProps: { plurnk } });
}

/** Starts what a request asks for, here or where its workspace is held. Whatever refuses it is thrown before any event. */
export async function admit(
  { input, body, isForwarded, notes }: Arrival,
  scene: Omit<Scene, "signal">,
): Promise<Telling> {
  const { engine, places, runs, caller } = scene;
  const { token, publicUrl, leaseMs, heartbeatMs, cancelOnDisconnect } = engine.settings;
  const props = input.forwardedProps.plurnk;
  const action = props.action && readAction(props.action, caller);
  const options = runOptions(props, caller, engine.settings);
  notes.action = action?.kind;
  if (action?.scope === "server") return action.on(undefined, scene);

  const place = await places.find(caller, props);
  notes.workspace = place.name;
  const cancels = !action && (props.cancelOnDisconnect || (cancelOnDisconnect && !props.mode));

  async function here(): Promise<Telling> {
    const prompts = !action && !props.mode && input.messages.some(({ role }) => role === "user");
    const workspace = await places.open(caller, place, prompts);
    if (action?.scope === "workspace") return action.on(workspace, scene);
    const conversation = await threadOf(workspace, input.threadId);
    notes.worker = conversation.worker;
    if (action) return action.on(conversation, scene);
    // An instance that passed the request on hangs up when it stops too. Only it can tell whether the client has.
    return follow(input, { conversation, caller, runs, options, cancelOnDisconnect: cancels && !isForwarded });
  }

  async function there(holder: unknown): Promise<Telling | undefined> {
    if (typeof holder !== "string" || holder === publicUrl || isForwarded || !token) return undefined;
    const [patienceMs, onHangUp] = [2 * leaseMs + OPENING_MS, cancels ? cancellationOf(input) : undefined];
    const telling = await forward({ holder, body, onHangUp, caller, token, heartbeatMs, patienceMs });
    if (telling) notes.forwardedTo = URL.parse(holder)?.origin;
    return telling;
  }

  // A holder that does not answer is waited out by the engine, which then takes its lease.
  return (
    (await there(place.known?.holder)) ??
    here().catch(async (error) => {
      // Another instance may have taken the lease since it was looked up.
      const cause = problemOf(error);
      return (isKind(cause, "busy") && (await there(cause.holder))) || Promise.reject(error);
    })
  );
}
