const NEARBY = /^(localhost|\[::1\]|\[f[cd]\w\w:.*\]|(127|10)(\.\d+){3}|(192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+){2})$/;

/** Ollama passes a model with such a tag on to its own hosted service. */
const IS_RELAYED = /[:-]cloud$/;

/** `local` is this machine or its private network. */
export const locationAt = (url: string, model: string): "local" | "remote" =>
  URL.canParse(url) && NEARBY.test(new URL(url).hostname) && !IS_RELAYED.test(model) ? "local" : "remote";
