import type { Kit, Ports } from "../../core/ports/host.ts";
import type { Settings } from "../../core/settings/settings.ts";
import { agentsFamily } from "../a2a/index.ts";
import { builtinExecutors, createSandbox } from "../exec/index.ts";
import { mcpFamily } from "../mcp/index.ts";
import { skillsFamily } from "../skills/index.ts";
import type { Environment } from "../system/programs.ts";
import { guardedFetch, webConnectors } from "../web/index.ts";
import type { Extensions } from "./extensions.ts";
import { homeOf } from "./places.ts";

const MAX_PAGE_BYTES = 16 * 1024 * 1024;

export interface KitOptions {
  extensions: Extensions;
  settings: Settings;
  env: Environment;
  /** Variables that no command or server is given. */
  secrets: readonly string[];
  protectedPaths: readonly string[];
  calculatorWorker: URL;
}

/** What workers can use on a host with processes and a network. */
export function hostKit(
  { files, path: root, isExcluded }: Parameters<NonNullable<Ports["openKit"]>>[0],
  options: KitOptions,
): Kit {
  const { settings, env, secrets, protectedPaths, extensions, calculatorWorker: workerUrl } = options;
  const { envAllow, killGraceMs, sandbox, sandboxHosts, allowPrivateNetwork } = settings;
  const commands = { files, env, secrets, envAllow, killGraceMs, sandbox, sandboxHosts, protectedPaths, workerUrl };
  const maxBytes = Math.min(MAX_PAGE_BYTES, settings.maxFileBytes);
  const wrapCommand = root === undefined ? undefined : createSandbox({ ...commands, root }).wrap;
  return {
    executors: root === undefined ? [] : builtinExecutors({ ...commands, root }),
    tools: extensions.tools.executors,
    connectors: [
      ...webConnectors({ allowPrivateNetwork, formats: extensions.formats, maxBytes }),
      ...extensions.connectors,
    ],
    families: [
      skillsFamily({ root, home: homeOf(env), isExcluded }),
      mcpFamily({ ...commands, root, wrapCommand, guardedFetch: guardedFetch({ allowPrivateNetwork }) }),
      agentsFamily({ env, allowPrivateNetwork }),
    ] as Kit["families"],
  };
}
