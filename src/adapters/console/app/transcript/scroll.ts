import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_PX = 40;

export interface Scroll {
  /** For the element that scrolls. It has one child. */
  ref: RefObject<HTMLElement | null>;
  /** Whether there is more below than is on show, other than the rest of a request that is being read. */
  isAway: boolean;
  /** Goes to the end, and stays there as more comes. */
  follow(): void;
  /** Keeps what is on show in place when more is next added above it. */
  hold(): void;
}

interface Place {
  isFollowing: boolean;
  top: number;
  size: string;
  fromEnd?: number;
}

const sizeOf = ({ clientWidth, clientHeight }: HTMLElement): string => `${clientWidth} ${clientHeight}`;

/** Follows the end of a growing page until a person scrolls away or opens something, and again once they are back. */
export function useScroll(): Scroll {
  const ref = useRef<HTMLElement>(null);
  const place = useRef<Place>({ isFollowing: true, top: 0, size: "" }).current;

  const [isAway, setAway] = useState(false);

  function measure(view: HTMLElement): void {
    const end = view.querySelector<HTMLElement>(".request")?.offsetTop ?? view.scrollHeight - 2 * NEAR_PX;
    [place.top, place.size] = [view.scrollTop, sizeOf(view)];
    setAway(view.scrollTop + view.clientHeight < end + NEAR_PX);
  }

  function settle(): void {
    const view = ref.current;
    if (!view) return;
    // A request that is taller than the view is shown from its start, and left where it is while it is being answered.
    const request = view.querySelector<HTMLElement>(".request");
    if (place.fromEnd !== undefined) view.scrollTop = view.scrollHeight - place.fromEnd;
    else if (place.isFollowing && !request?.querySelector(":focus"))
      view.scrollTop = request ? request.offsetTop - NEAR_PX / 2 : view.scrollHeight;
    place.fromEnd = undefined;
    measure(view);
  }

  useLayoutEffect(() => {
    const [view, observer] = [ref.current, new ResizeObserver(settle)];
    if (!view?.firstElementChild) return;
    for (const element of [view, view.firstElementChild]) observer.observe(element);
    view.addEventListener("scroll", () => {
      // The browser scrolls too, when the window changes size.
      if (view.scrollTop === place.top || sizeOf(view) !== place.size) return;
      place.isFollowing = view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_PX;
      measure(view);
    });
    view.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("summary, .more")) place.isFollowing = false;
    });
    return () => observer.disconnect();
  }, []);

  return {
    ref,
    isAway,
    follow() {
      place.isFollowing = true;
      settle();
    },
    hold() {
      place.fromEnd = ref.current ? ref.current.scrollHeight - ref.current.scrollTop : undefined;
    },
  };
}
