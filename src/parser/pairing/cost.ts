/** What a reading of the fences has had to assume. */
export interface Cost {
  /** Closers supplied or taken short, stray fences, and bodies that should not be there or are ill-formed. */
  repairs: number;
  /** Labelled fences and held headings that are read as text, where they could have opened a block. */
  unopened: number;
  /** Headings that will not run although nothing marks them as examples. */
  hidden: number;
  /** Headings that are marked as examples. */
  declared: number;
  /** Blocks that end with no closer. */
  supplied: number;
  /** Bare fences that pair with nothing. */
  loose: number;
}

export const FREE: Cost = { repairs: 0, unopened: 0, hidden: 0, declared: 0, supplied: 0, loose: 0 };
export const REPAIR: Cost = { ...FREE, repairs: 1 };
export const UNOPENED: Cost = { ...FREE, unopened: 1 };
export const HIDDEN: Cost = { ...FREE, hidden: 1 };
export const DECLARED: Cost = { ...FREE, declared: 1 };
export const LOOSE: Cost = { ...FREE, loose: 1 };
export const SUPPLIED: Cost = { ...REPAIR, supplied: 1 };
/** A message that runs to the end of the text lacks its closer, but needs no repair. */
export const RUN_ON: Cost = { ...FREE, supplied: 1 };

export function plus(a: Cost, b: Cost): Cost {
  if (a === FREE || b === FREE) return a === FREE ? b : a;
  return {
    repairs: a.repairs + b.repairs,
    unopened: a.unopened + b.unopened,
    hidden: a.hidden + b.hidden,
    declared: a.declared + b.declared,
    supplied: a.supplied + b.supplied,
    loose: a.loose + b.loose,
  };
}

/**
 * Negative if `a` is the better. One order serves both classes of reading: complete ones have no repairs, and the
 * best repaired one hides nothing, since a repair can always end a block at the heading that it would have hidden.
 *
 * Unopened blocks rank above held headings rather than with them. Summed, a README with enough shell blocks would be
 * cheapest to read by breaking one block to end the EDIT early, and running all the rest.
 */
export const compare = (a: Cost, b: Cost): number =>
  a.repairs - b.repairs ||
  a.unopened - b.unopened ||
  a.hidden + a.declared - (b.hidden + b.declared) ||
  a.supplied - b.supplied ||
  a.loose - b.loose;
