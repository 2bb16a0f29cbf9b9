import type { Problem } from "../contracts/result.ts";
import type { WorkspaceFact } from "../journal/facts.ts";
import type { Position } from "../ports/branching.ts";

export interface BranchChild {
  worker: string;
  branch: string;
  /** `entered`: the checkout has been, or is being, put on its branch. `stranded`: it ended, and that could not be undone. */
  stage: "queued" | "entered" | "stranded";
}

/** The children that one turn gave branches. Their parent takes no other turn until it is over. */
export interface Batch {
  parent: string;
  /** Those that are left, in written order. */
  children: [BranchChild, ...BranchChild[]];
  /** Where the checkout stood, once the batch has begun. */
  origin?: Position;
  /** Why it cannot begin. */
  refusal?: Problem;
}

/** The batches that are not over, as a fact leaves them. The first is the one under way. */
export function applyToBatches(batches: Batch[], fact: WorkspaceFact): void {
  const [first] = batches;
  if (fact.type === "branch.queued") {
    const child: BranchChild = { worker: fact.worker, branch: fact.branch, stage: "queued" };
    const batch = batches.find(({ parent }) => parent === fact.parent);
    if (batch) batch.children.push(child);
    else batches.push({ parent: fact.parent, children: [child] });
  } else if (fact.type === "branch.closed") {
    for (const [index, { children }] of batches.entries()) {
      const place = children.findIndex(({ worker }) => worker === fact.worker);
      if (place >= 0) children.splice(place, 1);
      if (children.length === 0) batches.splice(index, 1);
    }
  } else if (first && fact.type === "batch.checked") [first.origin, first.refusal] = [fact.origin, fact.refusal];
  else if (first && fact.type === "branch.staged") first.children[0].stage = fact.stage;
}
