import { Cell } from "../cell.ts";
import { keep, recall } from "../kept.ts";

/** The server is where this script came from, whatever prefix that has. */
export const ENDPOINT = new URL("agui", import.meta.url);

const KEY = `token ${ENDPOINT.pathname}`;

export interface Credentials {
  /** With none, requests go with the browser's cookies alone, which may be all that a host asks for. */
  token?: string;
  isRefused?: boolean;
}

/** The token is kept for this tab only. */
export const credentials = new Cell<Credentials>({ token: recall(KEY) });

export function signIn(token: string): void {
  keep(KEY, token);
  credentials.set({ token });
}

export function signOut(refusedToken?: string): void {
  keep(KEY, undefined);
  credentials.set({ token: refusedToken, isRefused: true });
}
