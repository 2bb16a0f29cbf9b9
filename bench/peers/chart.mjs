const [LABELS, WIDTH, ROW, TOP] = [270, 760, 28, 56];

/** A bar for each measure, with a tick at its target. */
export function chartOf(scores) {
  const scale = (WIDTH - LABELS - 70) / Math.max(...scores.flatMap(({ ratio, target }) => [ratio, target]));
  const [x, bottom] = [(times) => (LABELS + times * scale).toFixed(1), TOP + scores.length * ROW];
  const rows = scores.map(({ title, ratio, target }, index) => {
    const y = TOP + index * ROW;
    return `<text x="${LABELS - 10}" y="${y + 14}" text-anchor="end">${title.replace(/, (ms|MiB|MB)$/, "")}</text>
<rect x="${LABELS}" y="${y}" width="${(ratio * scale).toFixed(1)}" height="19" fill="${ratio < target ? "#d9a441" : "#3f9c84"}"/>
<path d="M${x(target)} ${y - 2}v23" stroke="#1f2322" stroke-width="2"/>
<text x="${x(Math.max(ratio, target))}" dx="8" y="${y + 14}">${ratio.toFixed(1)}x</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${bottom + 24}" font-family="sans-serif" font-size="13" fill="#1f2322">
<title>Fenceline against the best engine that persists its state</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="22" font-weight="bold">Times better than the best engine that persists its state</text>
<text x="16" y="40" fill="#5d6461">A tick marks the target, and a bar that misses it is amber.</text>
${rows.join("\n")}
<path d="M${x(1)} ${TOP - 4}V${bottom}" stroke="#5d6461" stroke-dasharray="3"/>
<text x="${x(1)}" y="${bottom + 14}" text-anchor="middle" fill="#5d6461">level</text>
</svg>
`;
}
