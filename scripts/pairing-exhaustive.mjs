// Holds fence pairing to an exhaustive search, on every text of up to N lines over the line shapes below.
// The search shares no code with the parser: it lists every reading, with nothing merged or pruned, and only then
// ranks them, complete and repaired readings each by their own order.
// Usage: node scripts/pairing-exhaustive.mjs [N = 6]
import { fileURLToPath } from "node:url";

export const SHAPES = [
  { line: "text" },
  { line: "```", bare: true, width: 3 },
  { line: "````", bare: true, width: 4 },
  { line: "```js", label: true, width: 3 },
  { line: "~~~", tilde: true },
  { line: "```READ (a)", op: "READ", width: 3 },
  { line: "```READ (a)```", op: "READ", width: 3, compact: true },
  { line: "``````READ (a)", op: "READ", width: 6 },
  { line: "```EDIT (a)", op: "EDIT", width: 3 },
  { line: "````EDIT (a)", op: "EDIT", width: 4 },
  { line: "````SEND", op: "SEND", width: 4 },
  { line: "```SEND", op: "SEND", width: 3 },
  { line: "```KILL", op: "KILL", width: 3 },
  { line: "```sh", op: "sh", width: 3 },
  { line: "KILL", name: true },
];

const NOTHING = { swallowed: 0, hidden: 0, repairs: 0, unopened: 0, declared: 0, supplied: 0, loose: 0 };
const isMessage = (block) => block.op === "SEND" || block.op === "KILL";

/** What the bare fence on line `n` closes if the fences of its width just above it simply alternate. */
function alternation(lines, n) {
  const fences = lines.slice(0, n).filter((line) => line.width && !line.compact);
  const series = fences.slice(fences.findLastIndex((line) => line.width !== lines[n].width) + 1);
  return series.reduce((open, line) => (line.bare ? (open ? null : "bare") : "labelled"), null);
}

/** Every reading of the lines, in order of preference. */
function readings(lines) {
  const found = [];

  function walk(n, stack, state, width = lines[n]?.width) {
    const line = lines[n];
    const [outer, top] = [stack[0], stack.at(-1)];
    const pay = (cost, from = state) => {
      const sum = { ...from };
      for (const key in cost) sum[key] += cost[key];
      return sum;
    };
    const inBody = stack.length === 1 && outer.op !== undefined;
    /** The line is content of the outermost block. */
    const within = (next, cost, holding = false) => {
      const unwanted = outer.op === "READ" && !state.filled;
      const after = {
        ...pay({ repairs: unwanted ? 1 : 0 }, pay(cost)),
        filled: true,
        holding: state.holding || holding,
      };
      walk(n + 1, next, after);
    };
    const closes = (other) => other?.bare && other.width >= line?.width;
    const closable = closes(lines.slice(n + 1).find((other) => other.line !== "text"));
    const unopened = inBody && isMessage(outer) && closable ? { repairs: 1 } : { unopened: 1 };
    const popped = stack.slice(0, -1);
    const begin = (block, runs) =>
      walk(n + 1, block ? [block] : [], {
        ...state,
        filled: false,
        holding: false,
        runs: runs ? [...state.runs, n] : state.runs,
      });

    if (!line) {
      if (!top) found.push(state);
      else if (stack.length > 1 || state.holding) return;
      else if (top.naked) found.push(state);
      else found.push(isMessage(top) ? { ...pay({ supplied: 1 }), runsOn: true } : pay({ repairs: 1, supplied: 1 }));
    } else if (!top) {
      if (line.op) return begin(line.compact ? null : { op: line.op, width }, true);
      if (line.name) return begin({ op: "KILL", width: 3, naked: true }, true);
      if (line.bare && lines[n + 1]?.name) return begin({ op: "KILL", width }, true);
      if (line.tilde) return begin({ tilde: true, width: Infinity });
      if (!width) return walk(n + 1, stack, state);
      const surplus = line.bare && lines[n - 1]?.width !== undefined;
      begin({ width, surplus });
      const opensStatement = (other, i) => other.op || other.name || (other.bare && lines[i + 1]?.name);
      const orphan =
        line.bare && lines.slice(0, n).some((other, i) => opensStatement(other, i) && (other.width ?? 3) === width);
      if (surplus || orphan) walk(n + 1, stack, pay({ repairs: 1 }));
    } else if (line.op) {
      if (outer.surplus) return;
      if (!top.tilde && !top.naked && width === line.width && width - top.width >= 3) {
        walk(n, popped, state, width - top.width);
      }
      const shown = outer.op === undefined || outer.op === "KILL" || (outer.op === "SEND" && line.op === "sh");
      if (inBody && !shown && !state.holding) walk(n, [], pay({ repairs: 1, supplied: 1 }), width);

      const literal = shown || top.tilde === true || (top.declares === true && width <= top.width);
      if (width < top.width) {
        const costless = inBody && (outer.op !== "READ" || state.filled);
        return within(stack, costless ? {} : { declared: 1 }, !literal);
      }
      const free = outer.op === "KILL" && top.wraps === true && width === top.width;
      const swallowed = outer.op === "EDIT" && line.op !== "sh" ? 1 : 0;
      const cost = free ? {} : literal || outer.op === "EDIT" ? { swallowed, declared: 1 } : { swallowed, hidden: 1 };
      within(line.compact ? stack : [...stack, { width, declares: true }], cost, !literal);
      if (!line.compact && literal && !(top.wraps && outer.op === "SEND"))
        within(stack, free ? {} : { ...unopened, swallowed, declared: 1 });
    } else if (line.name) {
      if (top.naked) walk(n + 1, [], state);
      else if (!outer.surplus) within(stack, {});
    } else if (line.tilde) {
      if (top.tilde) return walk(n + 1, popped, state);
      if (inBody) within([...stack, { tilde: true, width: top.width }], {});
      within(stack, {});
    } else if (line.label) {
      if (width < top.width) return within(stack, {});
      within([...stack, { width, declares: true }], {});
      within(stack, unopened);
    } else if (line.bare) {
      if (inBody && width >= top.width && !closes(lines[n + 1])) within([...stack, { width, wraps: true }], {});
      if (top.naked) return within(stack, { loose: 1 });
      if (width >= top.width) return top.tilde ? undefined : walk(n + 1, popped, state);

      const partner = inBody && !state.holding ? alternation(lines, n) : "labelled";
      if (!partner && isMessage(top) && n === lines.length - 1)
        return walk(n + 1, [], { ...pay({ supplied: 1 }), runsOn: true });
      within(stack, {});
      if (partner !== "labelled") walk(n + 1, [], pay({ repairs: 1, loose: partner ? 1 : 0 }));
    } else {
      within(stack, {});
    }
  }

  walk(0, [], { ...NOTHING, runs: [], runsOn: false, filled: false, holding: false });
  return found;
}

function least(candidates, rank) {
  const before = (a, b) => a.map((value, i) => value - b[i]).find(Boolean) < 0;
  return candidates.reduce((best, each) => (!best || before(rank(each), rank(best)) ? each : best), undefined);
}

function choose(all) {
  const whole = all.filter((r) => r.repairs === 0 && r.swallowed === 0);
  const complete = least(whole, (r) => [r.unopened, r.hidden + r.declared, r.supplied, r.loose]);
  const repaired = least(all, (r) => [r.swallowed, r.hidden, r.repairs, r.unopened, r.declared, r.supplied, r.loose]);
  return complete && !(complete.runsOn && complete.hidden > repaired.hidden) ? complete : repaired;
}

const summary = ({ repairs, unopened, hidden, declared, supplied, loose }, runs) =>
  JSON.stringify({ repairs, unopened, hidden, declared, supplied, loose, runs });

/** Compares the cost of the chosen reading, and the lines whose operations run. */
export function compareUpTo(maxLines, { pairFences, vocabularyOf }) {
  const dialect = { vocabulary: vocabularyOf(), tier: "model" };
  const outcome = { inputs: 0, differences: [] };
  function extend(lines) {
    if (lines.length > 0) {
      const text = lines.map(({ line }) => line).join("\n");
      const { blocks, cost } = pairFences(text, dialect, {});
      const runs = blocks
        .filter(({ heading }) => heading)
        .map(({ from }) => text.slice(0, from).split("\n").length - 1);
      const best = choose(readings(lines));
      const [actual, expected] = [summary(cost, runs), summary(best, best.runs)];
      outcome.inputs++;
      if (actual !== expected) outcome.differences.push({ text, actual, expected });
    }
    if (lines.length < maxLines) for (const shape of SHAPES) extend([...lines, shape]);
  }
  extend([]);
  return outcome;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { build } = await import("tsup");
  const path = (relative) => fileURLToPath(new URL(`../${relative}`, import.meta.url));
  const entry = { blocks: path("src/parser/pairing/blocks.ts"), operations: path("src/parser/language/operations.ts") };
  await build({ entry, outDir: path("node_modules/.cache/pairing"), format: "esm", config: false, silent: true });
  const load = (name) => import(new URL(`../node_modules/.cache/pairing/${name}.js`, import.meta.url));

  const { inputs, differences } = compareUpTo(Number(process.argv[2] ?? 6), {
    ...(await load("blocks")),
    ...(await load("operations")),
  });
  for (const difference of differences.slice(0, 10)) console.log(difference);
  console.log(`${inputs} inputs over ${SHAPES.length} line shapes, ${differences.length} differences`);
  process.exitCode = differences.length > 0 ? 1 : 0;
}
