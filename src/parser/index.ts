export { parseTarget } from "./language/target.ts";
export { parse, parseReasoning } from "./parse.ts";
export { render } from "./render.ts";
export type * from "./types.ts";
