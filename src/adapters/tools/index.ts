export type { HostContext, HostFormat, HostScheme, Tool } from "./define.ts";
export { defineFormat, defineScheme, defineTool } from "./define.ts";
export { withHostFormats } from "./formats.ts";
export { hostSchemes } from "./schemes.ts";
export { type HostTools, hostTools } from "./threaded.ts";
