import { signIn } from "./api/credentials.ts";
import { Cell } from "./cell.ts";

/** Where the console is. It is kept in the fragment, so a reload or a link comes back to it under any mount. */
export interface Route {
  workspace?: string;
  worker?: string;
  page?: string;
  /** What the page has selected, such as a turn. */
  at?: string;
}

export const MAIN = "main";

/** The page of flows and rooms. */
export const FLOWS = "flows";

export const hrefOf = (route: Route): string =>
  `#/?${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== undefined))}`;

/** Takes a token out of the address, and out of the tab's history, before anything else reads it. */
function readAddress(): Route {
  // A token may have a plus sign, which is not a space.
  const fields = location.hash.replace(/^[#/?]+/, "").replace(/token=[^&]*/, (field) => field.replaceAll("+", "%2B"));
  const { token, ...rest } = Object.fromEntries(new URLSearchParams(fields));
  if (token !== undefined) {
    history.replaceState(null, "", hrefOf(rest));
    signIn(token);
  }
  return rest;
}

export const route = new Cell(readAddress());
addEventListener("hashchange", () => route.set(readAddress()));

export const go = (to: Route): void => location.assign(hrefOf(to));

/** A link to somewhere else in the workspace that is open. */
export const hrefHere = (change: Route): string => hrefOf({ ...route.value, at: undefined, ...change });

export const hrefOfUndertaking = (id?: string): string => hrefHere({ worker: undefined, page: FLOWS, at: id });

export const hrefOfConversation = (worker: string): string => hrefHere({ worker, page: undefined });
