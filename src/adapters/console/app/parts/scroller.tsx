import type { ComponentChildren, JSX, Ref } from "preact";

interface Props {
  label: string;
  view?: Ref<HTMLElement>;
  children: ComponentChildren;
}

/** The part of a page that scrolls, with its content in one column. */
export const Scroller = ({ label, view, children }: Props): JSX.Element => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard can scroll only what can have the focus
  <section class="scroller" ref={view} tabIndex={0} aria-label={label}>
    <div class="column">{children}</div>
  </section>
);
