import { useEffect, useState } from "preact/hooks";

/** Goes up every `ms` while the page is on show. */
export function useTicks(ms: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTicks((last) => last + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return ticks;
}
