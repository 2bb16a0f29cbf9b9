import { statSync } from "node:fs";
import { join } from "node:path";
import { ok, unwrap } from "../../core/contracts/result.ts";
import { Engine } from "../../core/engine/engine.ts";
import { isProvider, type ModelChoice } from "../../core/models/routes.ts";
import type { Ports } from "../../core/ports/host.ts";
import type { Storage } from "../../core/ports/storage.ts";
import { readSettings } from "../../core/settings/read.ts";
import type { SettingsInput } from "../../core/settings/settings.ts";
import { refuseUnknown } from "../../core/workspace/terms.ts";
import { federationPort, type NodeKey } from "../federation/index.ts";
import { openDiskFiles } from "../files/disk.ts";
import { hermeticBranching } from "../git/branching.ts";
import { hermeticGit } from "../git/index.ts";
import type { Fetch } from "../net/fetch.ts";
import { models } from "../providers/index.ts";
import { policySandbox } from "../sandbox/index.ts";
import { createSearch } from "../search/index.ts";
import { openLibsql } from "../storage/libsql.ts";
import { isStorage, type StorageOptions } from "../storage/open.ts";
import { system } from "../system/index.ts";
import type { Environment } from "../system/programs.ts";
import { openTelemetry } from "../telemetry/index.ts";
import { type ExtensionOptions, readExtensions } from "./extensions.ts";
import { hostKit } from "./kit.ts";
import { cacheFolder, defaultDatabase, ownPaths, seenFrom } from "./places.ts";

/** What `createEngine` takes. Any other key is refused. */
export interface EngineOptions extends ExtensionOptions {
  /**
   * A `file:` URL, a path, `:memory:`, a libSQL server's URL, `{ url, authToken?, blobs? }` or a storage object.
   * Default: a file under `$XDG_DATA_HOME/fenceline`.
   */
  storage?: string | URL | StorageOptions | Storage;
  /** `provider/name`, an alias, `{ name, baseUrl }` for an OpenAI-compatible server, or a provider object. */
  model?: ModelChoice;
  settings?: SettingsInput;
  /** Where keys, and the variables that commands get, come from. Default: the process's own. */
  env?: Environment;
  /** The key by which its peers know this node. It must not be an operator's. */
  nodeKey?: NodeKey;
}

/** What differs between the runtimes that have a disk and processes. */
export interface Runtime {
  fetch: Fetch;
  searchWorker: URL;
  calculatorWorker: URL;
  toolWorker: URL;
  policyWorker: URL;
  env: Environment;
}

/** An engine with a database, files on disk, git and a shell. */
export async function hostEngine(runtime: Runtime, options: EngineOptions): Promise<Engine> {
  refuseUnknown(
    options,
    ["storage", "model", "settings", "env", "tools", "schemes", "formats", "nodeKey"],
    "The options are storage, model, env, tools, schemes, formats, nodeKey and settings; a setting goes under `settings`.",
  );
  const { fetch, searchWorker: workerUrl, calculatorWorker } = runtime;
  const { env = runtime.env, model, storage: given = defaultDatabase(env) } = options;
  const choice = given instanceof URL ? given.href : given;
  const settings = unwrap(readSettings(options.settings, isProvider(model) ? undefined : { model }));
  const digestBuild = async (): Promise<string> =>
    (await import("../federation/build.ts")).digestScripts(new URL(".", runtime.policyWorker));
  const federation = federationPort({ nodeKey: options.nodeKey, fetch, digestBuild });
  const extensions = await readExtensions(options, runtime.toolWorker);
  const storage = isStorage(choice) ? choice : unwrap(await openLibsql(choice, { env }));
  const location = typeof choice === "string" ? choice : isStorage(choice) ? undefined : choice.url;
  const providers = models({ env, fetch });
  // The index holds source text, so it goes to disk only if the journal does.
  const keepsIndex = location !== undefined && !location.endsWith(":memory:");

  const protectedPaths = ownPaths(env, location);

  const ports: Ports = {
    storage,
    system,
    formats: extensions.formats,
    models: providers,
    sandbox: policySandbox({ workerUrl: runtime.policyWorker, env }),
    federation,
    close: extensions.tools.close,
    openDisk(root) {
      const disk = openDiskFiles(root);
      if (!disk.ok) return disk;
      const { root: path, files } = disk.value;
      return ok({
        path,
        identity: String(statSync(path, { bigint: true }).ino),
        files,
        git: { ...hermeticGit(path, env), branching: hermeticBranching(path, env) },
        hidden: seenFrom(path, protectedPaths),
      });
    },
    openSearch(files, root) {
      const indexPath =
        root && keepsIndex ? join(cacheFolder(env), `index-${system.digest(root).slice(0, 16)}.db`) : undefined;
      const embedder = settings.embedder && { ...settings.embedder, maxBytes: settings.maxEmbedBytes };
      return createSearch({ files, root, indexPath, workerUrl, embedder, fetch: globalThis.fetch });
    },
    openKit: (place) =>
      hostKit(place, { settings, env, extensions, protectedPaths, calculatorWorker, secrets: providers.keyVariables }),
  };
  return new Engine(ports, settings, model, openTelemetry);
}
