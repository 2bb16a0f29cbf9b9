import { PAGES } from "../pages/index.ts";
import { hrefHere } from "../route.ts";

export const focusOn = (...selectors: string[]): void =>
  selectors
    .map((selector) => document.querySelector<HTMLElement>(selector))
    .find(Boolean)
    ?.focus();

/** Keys move about. None of them decides anything, since one may be meant for a field that has just gone. */
export function onKey(event: KeyboardEvent): void {
  const { key, target, ctrlKey, metaKey, altKey, isComposing } = event;
  if (ctrlKey || metaKey || altKey || isComposing || !(target instanceof Element) || target.closest("dialog")) return;
  if (key === "Escape") focusOn(".request", ".scroller");
  if (target.matches("input, textarea, select")) return;
  const page = PAGES[Number(key) - 1];
  if (page) location.assign(hrefHere({ page: page.id }));
  if (key !== "/") return;
  event.preventDefault();
  focusOn("#prompt");
}
