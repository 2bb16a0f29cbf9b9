import { pair, pairWhereBobSays } from "../../federation/support.ts";
import { testEngine } from "../../support/harness.ts";
import { governing, newSigner, refusalOf } from "../../support/policy.ts";

const outcomeOf = (make: () => ReturnType<typeof pair>) => async () => {
  const { problem, reason } = await (await make()).hold();
  return problem ?? reason;
};
const held = (options: Parameters<typeof pair>[0]) => outcomeOf(() => pair(options));

/** What Bob makes of a request that has been changed and signed again. */
const resent = (changes: (request) => object) => async () => {
  const { hold, sent, again } = await pair();
  await hold();
  return { boundary: "peer", ...(await again(sent[0], changes(sent[0]))) };
};

const failure = (kind: string) => ({
  failure: { kind, problem: { type: "x", title: "X", status: 500, detail: "No." } },
});

export default {
  "federation/key-unusable": async () => refusalOf((await (await testEngine()).federation()).posture()),
  "federation/peer-untrusted": outcomeOf(async () => pair({ bob: { trust: { key: (await newSigner()).key } } })),
  "federation/signature-invalid": held({
    between: async (request, pass) => ({ ...(await pass(request)), reply: { is: "working" } }),
  }),
  "federation/misdirected": outcomeOf(() =>
    pairWhereBobSays((answer) => Object.assign(answer, { "request/digest": `sha256:${"0".repeat(64)}` })),
  ),
  "federation/expired": resent(() => ({ "issued-at": "2020-01-01T00:00:00Z" })),
  "federation/replayed": resent(({ nonce }) => ({ nonce })),
  "federation/baseline-modified": held({ bob: { settings: { maxRequests: 1e6 } } }),
  "federation/revoked": held({ alice: { trust: { revoked: ["role:instructions"] } } }),
  "federation/entry-mismatch": outcomeOf(async () => {
    const nodes = await pair();
    await (await governing(nodes.bob.engine)).operator.registry("role", { deny: ["implementer"] });
    return nodes;
  }),
  "federation/usage-invalid": outcomeOf(() =>
    pairWhereBobSays(({ reply }) => reply.charge && Object.assign(reply.charge, { turns: -1 })),
  ),
  "federation/turn-failed": held({ bob: { script: [] } }),
  "federation/turn-waiting": held({ bob: { script: () => failure("transient"), settings: { providerRecoveryMs: 0 } } }),
  "federation/unreachable": held({ between: async () => new Response("", { status: 502 }) }),
};
