// The declarations that docs/policy-reference.md is written from.
export { FIXED_LIMITS } from "../decisions/bounds.ts";
export { HOOKS } from "../decisions/hooks.ts";
export { REFUSALS } from "../decisions/refusals.ts";
export { ANCHORS } from "./declarations/guards.ts";
