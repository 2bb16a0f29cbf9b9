import { FencelineError, type Result, refusal, unwrap } from "../contracts/result.ts";
import type { PolicyNode } from "../policy/node.ts";
import { assetNamed } from "../registries/assets.ts";
import { type Definition, loadRoom, type Participant, ROOM } from "../rooms/definition.ts";
import type { Peers } from "../rooms/peers.ts";
import { holdRoom, type Subject } from "../rooms/play.ts";
import type { RoomDetails } from "../rooms/record.ts";
import { repertoireOf } from "../rooms/roles.ts";
import { leastOf } from "../undertakings/budget.ts";
import { Performance, type Play, type UndertakingOptions, type UndertakingRun } from "../undertakings/run.ts";
import type { Services } from "../workers/services.ts";
import { Workspace } from "../workspace/workspace.ts";
import type { Governance } from "./governance.ts";

const playOf = (node: PolicyNode, peers: Peers | undefined): Play<RoomDetails> => ({
  kind: "room",
  async perform(stored, stage) {
    const subject = stored as Subject;
    const room = loadRoom(subject.room);
    return room.ok ? holdRoom({ ...subject, room: room.value }, stage, node, peers) : room;
  },
});

function roomFrom(given: unknown, node: PolicyNode, { settings }: Services): Omit<Subject, "question"> {
  if (typeof given !== "string") return { room: unwrap(loadRoom(given)) };
  const { document, file, generation } = unwrap(assetNamed("room", ROOM, given, node, settings));
  return { room: unwrap(loadRoom(document, file)), generation };
}

/** What would fail at a participant's turn is refused now, before anything is paid for. */
function checkCast(
  room: Definition,
  options: UndertakingOptions,
  node: PolicyNode,
  { routes, settings }: Services,
): void {
  const repertoire = repertoireOf(node, settings);
  const scene = { settings, purpose: "room-turn", room: room["room/id"] } as const;
  function* needsOf({ role, overlays, model, grant, node: peer }: Participant): Generator<[string, Result<unknown>]> {
    yield ["role", repertoire.role.select(role)];
    for (const [at, ref] of overlays.entries()) yield [`overlays.${at}`, repertoire.overlay.select(ref)];
    if (peer === undefined) yield ["model", routes.pick(model ?? options.model)];
    const lapse = grant === undefined ? undefined : node.rules({ ...scene, grant }).refusal;
    if (lapse) yield ["grant", { ok: false, problem: lapse }];
  }
  for (const [at, participant] of room.participants.entries())
    for (const [key, need] of needsOf(participant)) {
      if (need.ok) continue;
      const detail = `The room: participants.${at}.${key} cannot be used. ${need.problem.detail}`;
      throw new FencelineError({ ...need.problem, detail });
    }
}

/** Without `peers`, a participant on another node is refused. */
export async function startRoom(
  workspace: Workspace,
  given: unknown,
  question: string,
  options: UndertakingOptions,
  governance: Governance,
  peers?: Peers,
): Promise<UndertakingRun<RoomDetails>> {
  if (typeof question !== "string" || !question.trim()) throw refusal(400, "empty-prompt", "The question is empty.");
  const [node, handle] = [await governance.node(), Workspace.handleOf(workspace)];
  await node.catchUp();
  if (node.force.refusal) throw new FencelineError(node.force.refusal);
  const subject: Subject = { ...roomFrom(given, node, handle.services), question };
  checkCast(subject.room, options, node, handle.services);
  const opening = { name: subject.room["room/id"], subject, limits: leastOf(subject.room.budget) };
  return new Performance(handle, { ...playOf(node, peers), opening }, options);
}

export const resumeRoom = async (
  workspace: Workspace,
  id: string,
  options: UndertakingOptions,
  governance: Governance,
  peers?: Peers,
): Promise<UndertakingRun<RoomDetails>> =>
  new Performance(Workspace.handleOf(workspace), playOf(await governance.node(), peers), { ...options, id });
