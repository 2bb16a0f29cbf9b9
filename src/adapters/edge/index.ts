import { unwrap } from "../../core/contracts/result.ts";
import { Engine } from "../../core/engine/engine.ts";
import { isProvider, type ModelChoice } from "../../core/models/routes.ts";
import type { Kit, Ports } from "../../core/ports/host.ts";
import type { Storage } from "../../core/ports/storage.ts";
import { readSettings } from "../../core/settings/read.ts";
import type { SettingsInput } from "../../core/settings/settings.ts";
import { refuseUnknown } from "../../core/workspace/terms.ts";
import { federationPort, type NodeKey } from "../federation/index.ts";
import { formatsOn } from "../formats/port.ts";
import { FORMATS } from "../formats/table.ts";
import type { ExtensionOptions } from "../host/extensions.ts";
import { models } from "../providers/index.ts";
import { isStorage, openWith, type StorageOptions } from "../storage/open.ts";
import { streamPacking } from "../storage/packing.ts";
import { openRemote } from "../storage/remote.ts";
import type { Environment } from "../system/programs.ts";
import { openTelemetry } from "../telemetry/index.ts";
import { withHostFormats } from "../tools/formats.ts";
import { hostSchemes } from "../tools/schemes.ts";
import { toolExecutors } from "../tools/tools.ts";
import { edgeSearch } from "./search.ts";
import { edgeSystem } from "./system.ts";

/** What `createEngine` takes where there is no disk. */
export interface EngineOptions extends ExtensionOptions {
  /** A libSQL server's URL, `{ url, authToken?, blobs? }` or a storage object. */
  storage: string | StorageOptions | Storage;
  /** `provider/name`, an alias, `{ name, baseUrl }` for an OpenAI-compatible server, or a provider object. */
  model?: ModelChoice;
  settings?: SettingsInput;
  /** Where keys and `FENCELINE_DB_TOKEN` come from, such as a Worker's `env`. */
  env?: Environment;
  /** The key by which its peers know this node. It must not be an operator's. */
  nodeKey?: NodeKey;
}

/** The journal's storage alone, for an engine on ports of your own. */
export const openStorage = async (location: string | StorageOptions, env: Environment = {}): Promise<Storage> =>
  unwrap(await openWith({ connect: openRemote, packing: streamPacking }, location, env));

/**
 * Opens an engine that needs only web standards. It has no disk, git or shell. It has no web addresses either, since
 * `fetch` does not say where a name leads, and so a private network could not be kept out of reach.
 */
export async function createEngine(options: EngineOptions): Promise<Engine> {
  refuseUnknown(options ?? {}, ["storage", "model", "settings", "env", "tools", "schemes", "formats", "nodeKey"]);
  const { storage: choice, model, env = {}, settings: given, tools = {}, schemes = {}, formats = {} } = options ?? {};
  const settings = unwrap(readSettings(given, isProvider(model) ? undefined : { model }));
  const kit: Kit = {
    executors: [],
    tools: unwrap(await toolExecutors(tools)),
    connectors: unwrap(hostSchemes(schemes)),
    families: [],
  };
  // The platform's `fetch` refuses to be called as a method of anything else.
  const send = (url: string, init: RequestInit): Promise<Response> => fetch(url, init);
  const ports: Ports = {
    system: edgeSystem,
    formats: unwrap(withHostFormats(formatsOn(FORMATS), formats)),
    models: models({ env, fetch: send }),
    // Code cannot read itself here, so the package's manifest stands for the build.
    federation: federationPort({
      nodeKey: options.nodeKey,
      fetch: send,
      digestBuild: async (manifest) => edgeSystem.digest(JSON.stringify(manifest)),
    }),
    openSearch: edgeSearch,
    openKit: () => kit,
    storage: isStorage(choice) ? choice : await openStorage(choice, env),
  };
  return new Engine(ports, settings, model, openTelemetry);
}
