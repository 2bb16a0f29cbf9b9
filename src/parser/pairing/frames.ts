import { type Heading, has, signatureFor } from "../heading/slots.ts";
import { LIMITS } from "../language/limits.ts";
import type { Signature } from "../language/operations.ts";

/** What the outermost block is: an operation, by the kind of body it takes, or a quotation. */
export type Role = Signature["body"] | "quotation" | "after-closer";

/** An open block, and through `parent` those around it. Null stands for the top level. */
export interface Frame {
  /** Equal stacks have equal ids, and read the rest of the text alike. */
  id: number;
  parent: Frame | null;
  /** The pool's links: the frame last opened inside this one, and the one opened beside it before. */
  child: Frame | null;
  sibling: Frame | null;
  depth: number;
  role: Role;
  /** A heading held as an example opens a `labelled` block. */
  opener: "bare" | "labelled" | "heading" | "name";
  /** Backtick fences narrower than this are plain content. */
  width: number;
  /** The width of a tilde block's own fence; 0 for a backtick block. */
  tildes: number;
  /** Set where the block's end depends on its heading: a naked name, or a body that the host checks. */
  heading: Heading | null;
}

export type Shape = Pick<Frame, "role" | "opener" | "width" | "tildes" | "heading">;

/** The `width` of a tilde quotation, to which every backtick fence is content. */
export const NO_BACKTICKS = LIMITS.characters;

export const shape = (
  role: Role,
  opener: Shape["opener"],
  width: number,
  tildes: number,
  heading: Heading | null = null,
): Shape => ({ role, opener, width, tildes, heading });

export type Push = (parent: Frame | null, shape: Shape) => Frame;

const same = (a: Shape, b: Shape): boolean =>
  a.width === b.width && a.role === b.role && a.opener === b.opener && a.tildes === b.tildes && a.heading === b.heading;

/** How many of the blocks last opened in a frame are remembered. Forgetting one only delays the merging of readings. */
const REMEMBERED = 32;

/** Gives a `push` that returns the same frame for the same stack. */
export function framePool(): Push {
  let count = 0;
  let outermost: Frame | null = null;
  return (parent, wanted) => {
    const sibling = parent ? parent.child : outermost;
    for (let known = sibling, n = 0; known && n < REMEMBERED; known = known.sibling, n++) {
      if (same(known, wanted)) return known;
    }

    const { role, opener, width, tildes, heading } = wanted;
    const depth = (parent?.depth ?? 0) + 1;
    const frame = { id: ++count, parent, child: null, sibling, depth, role, opener, width, tildes, heading };
    if (parent) parent.child = frame;
    else outermost = frame;
    return frame;
  };
}

export function roleOf(heading: Heading): Role {
  const { body } = signatureFor(heading);
  // A KILL with a scope or options but no target is a mistake, not an answer.
  return body === "answer" && (has(heading.slots, "scope") || has(heading.slots, "options")) ? "text" : body;
}

export const isQuotation = ({ role }: Frame): boolean => role === "quotation" || role === "after-closer";

/** Whether the frame is an operation's own block, with nothing open inside it. */
export const isOperation = (frame: Frame): boolean => frame.parent === null && !isQuotation(frame);

export const isMessage = ({ role }: Frame): boolean => role === "message" || role === "answer";
