import type { Checkout, Root } from "../checkout/checkout.ts";
import type { Governor } from "../decisions/governor.ts";
import type { Warm } from "../functionality/warm.ts";
import type { Patience } from "../journal/patience.ts";
import type { Routes } from "../models/routes.ts";
import type { Formats } from "../ports/formats.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";
import type { Settings } from "../settings/settings.ts";
import type { WorkspaceSettings } from "../settings/workspace.ts";
import type { Observe } from "./observer.ts";

/** What the engine gives a workspace. */
export interface Services {
  storage: Storage;
  system: System;
  formats: Formats;
  patience: Patience;
  routes: Routes;
  governor: Governor;
  warm: Warm;
  observe?: Observe;
  /** The engine's, as the workspace has tightened them. */
  settings: Settings;
  /** What it set for itself. */
  own: WorkspaceSettings;
  /** A workspace with no files has one too, for its tools, its search and its records. */
  root: Root;
  checkout?: Checkout;
}
