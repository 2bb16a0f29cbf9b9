/** Lets the event loop turn. A runtime with no `setImmediate` has only the slower timer. */
export const nextTurn = (): Promise<void> =>
  new Promise((resolve) => (typeof setImmediate === "function" ? setImmediate(resolve) : setTimeout(resolve)));
