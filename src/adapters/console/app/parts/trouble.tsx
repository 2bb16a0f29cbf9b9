import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Problem, Result } from "../../../../core/api.ts";
import { hrefHere } from "../route.ts";
import { Name, Words } from "./text.tsx";

const Explained = ({ subject }: { subject: unknown }): JSX.Element => (
  <a href={hrefHere({ page: "policy", at: String(subject) })}>
    <Name text={String(subject)} />
  </a>
);

/** For a Problem that policy caused: its code, where it was refused and by what. */
const Citation = ({ problem: { code, boundary, source } }: { problem: Problem }): JSX.Element | null =>
  code && boundary ? (
    <span class="citation">
      <Explained subject={code} /> at <Name text={String(boundary)} />
      {source !== undefined && (
        <>
          , by <Explained subject={source} />
        </>
      )}
    </span>
  ) : null;

/** A Problem's cause, and its fix. `isNews` has a screen reader announce it. */
export const Trouble = ({ problem, isNews }: { problem?: Problem; isNews?: boolean }): JSX.Element | null =>
  problem ? (
    <p class="trouble" role={isNews ? "alert" : undefined}>
      <Words text={problem.detail} />{" "}
      {problem.recovery && (
        <span class="recovery">
          <Words text={problem.recovery} />
        </span>
      )}
      <Citation problem={problem} />
    </p>
  ) : null;

/** What an action gave, once it has. */
export function Loaded<T>(props: { outcome?: Result<T>; children(value: T): ComponentChildren }): ComponentChildren {
  const { outcome, children } = props;
  if (!outcome) return <p class="loading">Loading…</p>;
  return outcome.ok ? children(outcome.value) : <Trouble problem={outcome.problem} isNews />;
}

export interface Attempt {
  isBusy: boolean;
  problem?: Problem;
  /** Does nothing while an earlier one is under way. Resolves with whether it was done. */
  make(work: () => Promise<Result<unknown>>): Promise<boolean>;
}

/** For a control that asks the server for something. */
export function useAttempt(): Attempt {
  const [state, setState] = useState<Omit<Attempt, "make">>({ isBusy: false });
  return {
    ...state,
    async make(work) {
      if (state.isBusy) return false;
      setState({ isBusy: true });
      const outcome = await work();
      setState({ isBusy: false, problem: outcome.ok ? undefined : outcome.problem });
      return outcome.ok;
    },
  };
}
