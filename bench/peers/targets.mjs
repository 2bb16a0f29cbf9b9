// Fenceline beside the best of the peers that persist their state, measure by measure.

/** Each has its case, its column, and how many times better than that peer Fenceline is meant to be. */
const MEASURES = [
  ["Overhead a turn over 20 turns, ms", "20", "gapMs", 2],
  ["Overhead a turn over 200 turns, ms", "200", "gapMs", 3],
  ["Overhead a turn over 1,000 turns, ms", "1000", "gapMs", 4],
  ["Turns a second, 50 agents at once", "50x20", "turnsPerS", 3],
  ["Launch to first request, ms", "20", "coldMs", 2],
  ["Peak memory at 200 turns, MiB", "200", "rssMB", 2.5],
  ["Peak memory at 1,000 turns, MiB", "1000", "rssMB", 2.5],
  ["Stored at 200 turns, MB", "200", "stateMB", 1],
  ["Stored at 1,000 turns, MB", "1000", "stateMB", 1],
];

export function scoresOf(medians, isPersisting) {
  return MEASURES.flatMap(([title, name, column, target]) => {
    const ours = medians[name]?.fenceline?.[column];
    const timesBetter = (theirs) => (column === "turnsPerS" ? ours / theirs : theirs / ours);
    const [best] = Object.entries(medians[name] ?? {})
      .flatMap(([peer, figures]) => (figures && isPersisting(peer) ? { peer, theirs: figures[column] } : []))
      .sort((a, b) => timesBetter(a.theirs) - timesBetter(b.theirs));
    return ours && best ? { title, ours, ...best, ratio: timesBetter(best.theirs), target } : [];
  });
}

const rounded = (figure) => Number(figure.toPrecision(3));

export const tableOf = (scores) =>
  [
    "| Measure | Fenceline | Best persisting peer | Times better | Target |",
    "| --- | --- | --- | --- | --- |",
    ...scores.map(
      ({ title, ours, peer, theirs, ratio, target }) =>
        `| ${title} | ${rounded(ours)} | ${rounded(theirs)} (${peer}) | ${ratio.toFixed(2)} | ${target}${ratio < target ? ", missed" : ""} |`,
    ),
  ].join("\n");
