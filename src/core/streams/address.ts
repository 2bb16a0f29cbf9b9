import type { StreamStart } from "../journal/facts.ts";

/** An executor's name as the scheme of its output. A scheme has no capitals or underscores. */
export const schemeOf = (executor: string): string => executor.toLowerCase().replaceAll("_", "-");

export const streamAddress = ({ executor, path }: StreamStart): string => `${schemeOf(executor)}:///${path}`;
