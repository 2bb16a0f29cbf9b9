import { Federation } from "../federation/federation.ts";
import type { HomePorts } from "../federation/home.ts";
import type { Directory } from "./directory.ts";
import type { Workspaces } from "./workspaces.ts";

/** Federation on an engine's workspaces. The engine imports this on first use. */
export const openFederation = (ports: HomePorts, directory: Directory, workspaces: Workspaces): Federation =>
  new Federation(ports, {
    open: (options) => workspaces.open(options),
    async find(name) {
      const state = await directory.find(name);
      return state && workspaces.reopen(state);
    },
  });
