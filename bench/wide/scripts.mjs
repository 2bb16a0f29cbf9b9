// What the model says, and the documents that it is run from.

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));
export const op = (heading, body) => `\`\`\`${heading}\n${body === undefined ? "" : `${body}\n`}\`\`\`\n`;
export const ANSWER = op("KILL", "Done.");

/** A model that never looks at a packet, so that it costs the same however long the log is. */
export function modelOf(reply, limits = {}) {
  const route = { provider: "bench", model: "scripted" };
  return {
    ...route,
    limits: async () => limits,
    generate: async () => ({
      outcome: { kind: "reply", text: await reply(), reasoning: "", cutOff: false },
      accounting: { ...route, outcome: "response", cost: { kind: "unknown", reason: "It is scripted." } },
    }),
  };
}

/** Each passage is given the product of the last. */
export const flowOf = (passages, mode) => ({
  schema: "json-e-flow.v1",
  "flow/id": "chain",
  capabilities: ["access:observe"],
  steps: [
    ...times(passages, (n) => ({
      "step/kind": "passage",
      "step/id": `p${n}`,
      mode,
      prompt: `Improve this: \${${n === 1 ? "input" : `p${n - 1}`}}`,
    })),
    { "step/kind": "finish", product: `p${passages}` },
  ],
});

const ROLES = ["implementer", "reviewer", "adversarial-critic", "summarizer", "chair"];

/** `turns` is a multiple of five. */
export const roomOf = (turns, mode) => ({
  schema: "corpus-reasoning-room-policy.v1",
  "room/id": "debate",
  "rounds/max": turns / ROLES.length,
  participants: ROLES.map((role) => ({ role, mode })),
});

/** The chair accepts nothing until the last turn. */
export function roomReply(turn, turns, mode) {
  const verdict = JSON.stringify({ say: `Round ending at ${turn}.`, accept: turn === turns ? turn - 1 : null });
  const text = turn % ROLES.length === 0 ? verdict : `Point ${turn}: retry with a key, and back off. `.repeat(8);
  return mode === "loop" ? op("KILL", text) : text;
}
