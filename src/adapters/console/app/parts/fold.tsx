import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

interface Props {
  summary: ComponentChildren;
  startsOpen?: boolean;
  /** Not called while it is closed, so a long list of these costs little. */
  children(): ComponentChildren;
}

export function Fold({ summary, startsOpen = false, children }: Props): JSX.Element {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details class="fold" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div class="inside">{children()}</div>}
    </details>
  );
}
