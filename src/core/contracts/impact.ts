/** How much harm work could do, least first. */
export const IMPACTS = ["research", "experimental", "test", "production", "critical"] as const;
/** How much is at stake, from `research`, the least, to `critical`. */
export type Impact = (typeof IMPACTS)[number];

/** The class of work whose host has named none. */
export const USUAL_IMPACT: Impact = "production";

export const rankOf = (impact: Impact): number => IMPACTS.indexOf(impact);

export const highest = (...impacts: Impact[]): Impact => IMPACTS[Math.max(...impacts.map(rankOf))] ?? USUAL_IMPACT;
