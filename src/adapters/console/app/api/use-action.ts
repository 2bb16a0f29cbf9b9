import { useEffect, useRef, useState } from "preact/hooks";
import type { Result } from "../../../../core/api.ts";
import { act, type Subject } from "./client.ts";
import type { Results } from "./shapes.ts";

/**
 * An action's outcome, or undefined until it has come. When `version` changes it is asked for again, one request at a
 * time, and the last good outcome stays meanwhile.
 */
export function useAction<Kind extends keyof Results>(
  kind: Kind,
  fields: object,
  subject: Subject,
  version?: unknown,
): Result<Results[Kind]> | undefined {
  const question = JSON.stringify([kind, fields, subject]);
  const [last, setLast] = useState<{ question: string; version: unknown; outcome: Result<Results[Kind]> }>();
  const isAsking = useRef(false);
  const known = last?.question === question ? last : undefined;

  useEffect(() => {
    if (isAsking.current || (known && known.version === version)) return;
    isAsking.current = true;
    void act(kind, fields, subject).then((outcome) => {
      isAsking.current = false;
      setLast({ question, version, outcome: !outcome.ok && known?.outcome.ok ? known.outcome : outcome });
    });
  });
  return known?.outcome;
}
