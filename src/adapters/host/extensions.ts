import { unwrap } from "../../core/contracts/result.ts";
import type { Connector } from "../../core/ports/connector.ts";
import type { Formats } from "../../core/ports/formats.ts";
import { formats } from "../formats/index.ts";
import {
  type HostFormat,
  type HostScheme,
  type HostTools,
  hostSchemes,
  hostTools,
  type Tool,
  withHostFormats,
} from "../tools/index.ts";

/** What the host application adds to the engine. */
export interface ExtensionOptions {
  /** Functions that a model can call, each made with `defineTool`. */
  tools?: Record<string, Tool>;
  /** Addresses of its own, each made with `defineScheme`. */
  schemes?: Record<string, HostScheme>;
  /** Kinds of file that it can turn into text, each made with `defineFormat`. */
  formats?: Record<string, HostFormat>;
}

export interface Extensions {
  tools: HostTools;
  connectors: Connector[];
  formats: Formats;
}

export const readExtensions = async (given: ExtensionOptions, workerUrl: URL): Promise<Extensions> => ({
  connectors: unwrap(hostSchemes(given.schemes ?? {})),
  formats: unwrap(withHostFormats(formats, given.formats ?? {})),
  tools: unwrap(await hostTools(given.tools ?? {}, { workerUrl })),
});
