export type { Inspection, SectionRow, SectionRows } from "./entries.ts";
export type { Explanation } from "./explain.ts";
export type { Simulation } from "./simulate.ts";
