// Deno runs the same `node:` adapters.
export * from "./node.ts";
