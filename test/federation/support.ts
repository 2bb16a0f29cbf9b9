import { createServer as createListener } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { EngineOptions, Signer } from "fenceline";
import { createServer } from "fenceline/server";
import { scriptedModel } from "fenceline/testing";
import { onTestFinished } from "vitest";
import { system } from "../../src/adapters/system/index.ts";
import { digestOf } from "../../src/core/decisions/identity.ts";
import { signed } from "../../src/core/federation/signatures.ts";
import { testEngine } from "../support/harness.ts";
import { newSigner } from "../support/policy.ts";

type Script = Parameters<typeof scriptedModel>[0];

export interface NodeOptions extends EngineOptions {
  script?: Script;
  /** Laid over its row for the other node. */
  trust?: object;
}

/** Stands between two nodes. `pass` hands a request to the one that is asked, and gives its answer. */
export type Between = (request, pass: (request: object) => Promise<object>) => Promise<object | Response>;

export const ROOM = {
  schema: "corpus-reasoning-room-policy.v1",
  "room/id": "review",
  participants: [{ role: "implementer", node: "bob" }, { role: "chair" }],
};

export const verdict = (accept: number | null) => JSON.stringify({ say: "So ruled.", accept });

/** A listener on loopback, closed when the test ends. */
export async function listening(fetch: (request: Request) => Promise<Response> | Response) {
  const listener = createListener(getRequestListener(fetch, { overrideGlobalObjects: false }));
  await new Promise<void>((resolve) => listener.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    listener.close();
    listener.closeAllConnections();
  });
  return `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
}

export async function node(signer: Signer, peers: object, { script = [], trust: _, ...options }: NodeOptions = {}) {
  const model = scriptedModel(script);
  const settings = { token: "unused", peers, peerRecoveryMs: 0, ...options.settings };
  const engine = await testEngine({ model, nodeKey: signer, ...options, settings });
  const logs = [];
  const { app } = createServer(engine, { resume: false, log: (entry) => logs.push(entry) });
  const post = (request: object | string) =>
    app.request("http://localhost/federation/exchange", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: typeof request === "string" ? request : JSON.stringify(request),
    });
  const posture = async () => (await engine.federation()).posture();
  return { engine, model, signer, app, logs, post, posture, ask: async (request) => (await post(request)).json() };
}

/** Alice holds the rooms and chairs them. Bob implements, on his own node. `sent` is all that she has asked of him. */
export async function pair(options: { alice?: NodeOptions; bob?: NodeOptions; between?: Between } = {}) {
  const [hers, his, sent] = [await newSigner(), await newSigner(), []];
  const bobsPeers = { alice: { key: hers.key, ...options.bob?.trust } };
  const startBob = (more?: NodeOptions) =>
    node(his, bobsPeers, { script: () => "Bob's answer.", ...options.bob, ...more });
  const url = await listening(async (incoming) => {
    const request = await incoming.json();
    sent.push(structuredClone(request));
    const answer = await (options.between?.(request, nodes.bob.ask) ?? nodes.bob.post(request));
    return answer instanceof Response ? answer : Response.json(answer);
  });
  const alicesPeers = { bob: { key: his.key, url, ...options.alice?.trust } };
  const alice = await node(hers, alicesPeers, { script: () => verdict(1), ...options.alice });
  const workspace = await alice.engine.workspace();
  const start = (room: object = {}, more = {}, question = "How?") =>
    alice.engine.room(workspace, { ...ROOM, ...room }, question, more);
  const nodes = {
    ...{ alice, bob: await startBob(), workspace, sent, start },
    hold: async (...args: Parameters<typeof start>) => (await start(...args)).result,
    calls: () => alice.model.packets.length + nodes.bob.model.packets.length,
    async restartBob(more?: NodeOptions) {
      await nodes.bob.engine.close();
      nodes.bob = await startBob(more);
    },
    /** Bob's reply to a request of Alice's, changed and signed afresh. */
    async again(request, changes = {}) {
      const fresh = { ...request, nonce: crypto.randomUUID().replaceAll("-", ""), ...changes };
      return (await nodes.bob.ask(await signed(fresh, hers))).reply;
    },
  };
  return nodes;
}

export type Pair = Awaited<ReturnType<typeof pair>>;

/** A Bob whose answers are changed before he signs them. */
export async function pairWhereBobSays(change: (answer) => unknown, alice?: NodeOptions) {
  const nodes: Pair = await pair({
    alice,
    async between(request, pass) {
      const answer = await pass(request);
      await change(answer);
      return signed(answer, nodes.bob.signer);
    },
  });
  return nodes;
}

/** A package's file with one role in it. */
export const role = (ref: string, instructions: string) => ({
  [`${ref}.json`]: JSON.stringify({
    ...{ schema: "semantic-registry-entry.v1", domain: "role", "entry/ref": ref, "entry/revision": 1 },
    ...{ "implementation/ref": "role:instructions", data: { instructions } },
  }),
});

/** A publication with changes to its two halves, signed as its node would have signed it. */
export async function republished(publication, signer: Signer, claims: object, terms: object = {}) {
  const posture = await signed({ ...publication.posture, ...claims }, signer);
  const bound = { ...publication.declaration, "posture/digest": digestOf(posture, system), ...terms };
  return { ...publication, posture, declaration: await signed(bound, signer) };
}
