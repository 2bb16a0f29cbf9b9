import { MIN_FENCE } from "../heading/characters.ts";
import type { Heading } from "../heading/slots.ts";
import { type Cost, DECLARED, FREE, HIDDEN, LOOSE, plus, REPAIR, RUN_ON, SUPPLIED, UNOPENED } from "./cost.ts";
import { type Frame, isMessage, isOperation, NO_BACKTICKS, type Push, roleOf, type Shape, shape } from "./frames.ts";
import type { Fence } from "./lines.ts";
import type { Surroundings } from "./surroundings.ts";

/** How an outermost block ended: at its own closer, at one too short, at a heading or at the end of the text. */
export type Ending = "closer" | "short" | "heading" | "end";

/** What happened at the top level, latest first. `width` is that of the opener, less any closer glued to it. */
export interface Event {
  type: "operation" | "quotation" | "stray" | Ending;
  index: number;
  width: number;
  /** What the reading had cost until then. */
  spent: Cost;
  previous: Event | null;
}

/** One way to read the fences so far. */
export interface Reading {
  top: Frame | null;
  /** The block holds a heading that would otherwise run, which it may do only if it reaches a real closer. */
  mustClose: boolean;
  cost: Cost;
  events: Event | null;
}

/** One fence, what the rules need to know about it, and where they send each way of reading it, best liked first. */
export interface Step {
  fence: Fence;
  index: number;
  around: Surroundings;
  push: Push;
  offer: (reading: Reading) => void;
}

const moved = (from: Reading, top: Frame | null, cost: Cost, mustClose = from.mustClose): Reading => ({
  top,
  mustClose,
  cost: plus(from.cost, cost),
  events: from.events,
});

const logged = (
  from: Reading,
  top: Frame | null,
  cost: Cost,
  type: Event["type"],
  index: number,
  width = 0,
): Reading => ({
  top,
  mustClose: false,
  cost: plus(from.cost, cost),
  events: { type, index, width, spent: from.cost, previous: from.events },
});

/** Offers every way in which `reading` can go on past the fence. */
export function advance(step: Step, reading: Reading, width = step.fence.width): void {
  const { top } = reading;
  const { fence } = step;
  if (!top) atTopLevel(step, reading, width);
  else if (top.role === "none" && step.around.textBefore(step.index)) advance(step, filled(step, reading, top), width);
  else if (fence.kind === "heading" && fence.heading) atHeading(step, reading, top, fence.heading, width);
  else if (fence.kind === "name") atName(step, reading, top);
  else if (fence.tilde) atTildes(step, reading, top);
  else if (fence.kind === "bare") atBare(step, reading, top);
  else if (width < top.width) stay(step, reading, top, FREE);
  else {
    nest(step, reading, top, FREE);
    stay(step, reading, top, unopened(step, top));
  }
}

/** The reading closed at the end of the text, unless it cannot end there. */
export function finish(reading: Reading, index: number, around: Surroundings): Reading | undefined {
  const { top } = reading;
  if (!top) return reading;
  if (top.parent || reading.mustClose) return undefined;
  if (top.opener === "name") return logged(reading, null, FREE, "end", index);
  const body = top.role === "none" && around.textBefore(index) ? REPAIR : checked(top, index, around);
  return logged(reading, null, plus(isMessage(top) ? RUN_ON : SUPPLIED, body), "end", index);
}

function atTopLevel(step: Step, reading: Reading, width: number): void {
  const { fence, index, around, push, offer } = step;
  const { heading, kind, tilde } = fence;
  if (heading && around.runs(heading)) {
    const top = heading.closedBy ? null : push(null, operationShape(step, heading, width));
    offer(logged(reading, top, FREE, "operation", index, width));
    return;
  }
  if (heading?.closedBy) {
    offer(reading);
    return;
  }

  const bareBackticks = kind === "bare" && !tilde;
  const surplus = bareBackticks && (fence.underFence || fence.closesOnly);
  if (!fence.closesOnly) {
    const role = surplus ? "after-closer" : "quotation";
    const top = push(null, shape(role, "labelled", tilde ? NO_BACKTICKS : width, tilde ? width : 0));
    offer(logged(reading, top, FREE, "quotation", index));
  }
  // A fence that can be nobody's closer is never a stray: it quotes, if need be to the end of the text.
  if (surplus || (bareBackticks && around.followsHeading(index))) offer(logged(reading, null, REPAIR, "stray", index));
}

function operationShape({ fence, around }: Step, heading: Heading, width: number): Shape {
  const role = roleOf(heading);
  if (fence.kind === "name") return shape(role === "none" ? "text" : role, "name", width, 0, heading);
  return shape(role, "heading", width, 0, around.isChecked(heading) ? heading : null);
}

function atHeading(step: Step, reading: Reading, top: Frame, heading: Heading, width: number): void {
  if (top.role === "after-closer") return;
  const executes = heading.name.op === "EXEC";
  const shown = top.role === "quotation" || top.role === "answer" || (top.role === "message" && executes);

  if (width === step.fence.width && mayBeGlued(step, top)) {
    advance(step, closed(step, reading, top, FREE, "closer"), width - top.width);
  }
  if (isOperation(top) && !shown) {
    const naked = top.opener === "name";
    if (!reading.mustClose) advance(step, closed(step, reading, top, naked ? FREE : SUPPLIED, "heading"), width);
    if (naked) return;
  }

  const marked = shown || (top.parent !== null && top.opener !== "bare" && (width <= top.width || top.tildes > 0));
  if (!marked && step.around.closersAfter(step.index) === 0) return;
  const held = moved(reading, top, FREE, reading.mustClose || !marked);
  if (width < top.width) {
    // Directly under a wider fence a heading is content like any other, so that no body can outbid its own closer.
    stay(step, held, top, isOperation(top) && top.role !== "none" ? FREE : DECLARED);
    return;
  }
  if (top.role === "file" && !executes) return;

  // Closing an answer at the fence that wraps an example costs nothing, so showing the example must cost no more.
  const wrapped = top.parent !== null && top.opener === "bare" && top.tildes === 0;
  const free = wrapped && top.role === "answer" && width === top.width;
  // A file's shell block counts as declared, or a slip anywhere else in the turn would cut a README short at it.
  const cost = free ? FREE : marked || top.role === "file" ? DECLARED : HIDDEN;
  if (heading.closedBy) {
    stay(step, held, top, cost);
    return;
  }
  nest(step, held, top, cost, width);
  // In a message, a bare fence and then an unclosed executor is far likelier the message's end and a command.
  if (!marked || (wrapped && top.role === "message")) return;
  stay(step, held, top, free ? FREE : plus(cost, unopened(step, top)));
}

/** Whether the heading's run of backticks could be this block's closer and an opener, written with no gap. */
const mayBeGlued = ({ fence, index, around }: Step, top: Frame): boolean =>
  top.tildes === 0 && top.opener !== "name" && fence.width >= top.width + MIN_FENCE && !around.hasOwnCloser(index);

/**
 * The cost of an opener that opens nothing. A message can run on for free, so taking the closer of a block inside it
 * for its own is a repair: otherwise a message with no closer could end there, and whatever it shows next would run.
 */
const unopened = ({ around, index }: Step, top: Frame): Cost =>
  isOperation(top) && isMessage(top) && around.closerFollows(index) ? REPAIR : UNOPENED;

function atBare(step: Step, reading: Reading, top: Frame): void {
  const { fence, index, around, offer } = step;
  const canOpen = isOperation(top) && fence.width >= top.width && around.canOpen(index);
  if (canOpen) nest(step, reading, top, FREE);

  if (top.opener === "name") stay(step, reading, top, LOOSE);
  else if (fence.width >= top.width) {
    // A tilde block that met the closer of the block around it was never a block.
    if (top.tildes === 0) offer(closed(step, reading, top, FREE, "closer"));
  } else {
    const pairsWith = isOperation(top) && !reading.mustClose ? around.pairsWith(index) : "labelled";
    const endsMessage = pairsWith === null && isMessage(top) && around.isLast(index);
    if (!endsMessage) stay(step, reading, top, FREE);
    const cost = endsMessage ? RUN_ON : pairsWith === "bare" ? plus(REPAIR, LOOSE) : REPAIR;
    if (pairsWith !== "labelled") offer(closed(step, reading, top, cost, "short"));
  }
}

function atTildes(step: Step, reading: Reading, top: Frame): void {
  const { kind, width } = step.fence;
  if (top.tildes > 0 && kind === "bare" && width >= top.tildes) step.offer(closed(step, reading, top, FREE, "closer"));
  else {
    if (isOperation(top)) nest(step, reading, top, FREE);
    stay(step, reading, top, FREE);
  }
}

function atName(step: Step, reading: Reading, top: Frame): void {
  const endsIt = top.opener === "name" && top.heading?.name.op === step.fence.heading?.name.op;
  if (endsIt) step.offer(closed(step, reading, top, FREE, "closer"));
  else if (top.role !== "after-closer") stay(step, reading, top, FREE);
}

/** Reads the fence as content. */
function stay(step: Step, reading: Reading, top: Frame, cost: Cost): void {
  const base = top.role === "none" ? filled(step, reading, top) : reading;
  step.offer(cost === FREE ? base : moved(base, base.top, cost));
}

/** Reads the fence as opening a block inside `top`. */
function nest(step: Step, reading: Reading, top: Frame, cost: Cost, width = step.fence.width): void {
  const { kind, tilde } = step.fence;
  if (!tilde && top.depth > step.around.closersAfter(step.index)) return;
  const base = top.role === "none" ? filled(step, reading, top) : reading;
  const role = base.top?.role ?? top.role;
  const inner = tilde
    ? shape(role, "labelled", top.width, width)
    : shape(role, kind === "bare" ? kind : "labelled", width, 0);
  step.offer(moved(base, step.push(base.top, inner), cost));
}

/** An operation that takes no body pays once for having one. */
const filled = ({ push }: Step, reading: Reading, top: Frame): Reading =>
  moved(reading, push(null, shape("text", "heading", top.width, 0)), REPAIR);

function closed({ index, around }: Step, reading: Reading, top: Frame, cost: Cost, ending: Ending): Reading {
  if (top.parent) return moved(reading, top.parent, cost);
  return logged(reading, null, plus(cost, checked(top, index, around)), ending, index);
}

const checked = (top: Frame, index: number, around: Surroundings): Cost =>
  top.heading && top.opener !== "name" && !around.wellFormed(top.heading, index) ? REPAIR : FREE;
