import { useState } from "preact/hooks";

type Shelf = "sessionStorage" | "localStorage";

// A browser may refuse storage, or run out of it. The value then lasts until the page is left.

export function recall<T>(key: string, shelf: Shelf = "sessionStorage"): T | undefined {
  try {
    return JSON.parse(window[shelf].getItem(`fenceline ${key}`) ?? "");
  } catch {
    return undefined;
  }
}

export function keep(key: string, value: unknown, shelf: Shelf = "sessionStorage"): void {
  try {
    if (value === undefined || value === "") window[shelf].removeItem(`fenceline ${key}`);
    else window[shelf].setItem(`fenceline ${key}`, JSON.stringify(value));
  } catch {}
}

/** State that outlasts a reload, for whatever a person has typed. A component's `key` for it must not change. */
export function useKept<T>(key: string): [T | undefined, (value: T | undefined) => void] {
  const [value, setValue] = useState(() => recall<T>(key));
  return [
    value,
    (next) => {
      keep(key, next);
      setValue(next);
    },
  ];
}
