import { expandSecrets } from "../system/secrets.ts";
import type { McpDefinition } from "./definition.ts";

export interface Masked {
  /** With `${NAME}` wherever a secret may have been written out. */
  definition: McpDefinition;
  /** Does the same to any other text. */
  scrub(text: string): string;
}

type Hide = (label: string, value: string) => string;

const REFERENCES = /\$\{\w+\}/g;
const SECRET_NAME = "[\\w-]*(?:key|token|secret|passw|pwd|auth|credential)[\\w-]*";
const SECRET_FLAG = new RegExp(`^--?(${SECRET_NAME})$`, "i");
const SCHEME = "(?:(?:Bearer|Basic|Token) +)?";

/** Each has a label and then the value, at its end. Where they start is pinned, so that they take linear time. */
const INLINE_SECRETS = [
  /(?<=:\/\/)(?=[^\s/]*@)()(?:[^\s/:@]*:)?([^\s/@]+)(?=@)/g,
  /[?&]([\w.-]+)=([^\s&#]+)/g,
  new RegExp(`(?<![\\w-])(${SECRET_NAME})(?:"?[=:] *"?|(?<=(?:^| )-[\\w-]+) +)(?!//)${SCHEME}([^\\s&"]+)`, "gi"),
  /(?<![\w{])()(?=\w*\d)(\w{20,})/g,
];

/** Past this, a text is hidden whole and not looked into. */
const LONGEST_INSPECTED = 2000;

function maskText(text: string, hide: Hide): string {
  if (text.length > LONGEST_INSPECTED) return hide("", text);
  return INLINE_SECRETS.reduce(
    (masked, pattern) =>
      masked.replace(pattern, (all, label: string, value: string) => all.slice(0, -value.length) + hide(label, value)),
    text.replace(/(\$\{\w+):-[^{}]*\}/g, "$1}"),
  );
}

const mapValues = (record: Record<string, string>, change: Hide): Record<string, string> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(key, value)]));

/** Every value of `env` and `headers` counts as a secret. In a URL or an argument, one is known only by its look. */
export function maskSecrets(alias: string, definition: McpDefinition): Masked {
  const hidden = new Map<string, string>();
  const hideAs: Hide = (wanted, value) => {
    if (value.replace(REFERENCES, "") === "") return value;
    const stem = wanted.replace(/_?\W+/g, "_").replace(/^(?=\d)/, "_");
    const name = (hidden.get(stem) ?? value) === value ? stem : `${stem}_${hidden.size}`;
    hidden.set(name, value);
    return `\${${name}}`;
  };
  const hide: Hide = (label, value) => hideAs(`${alias}_${label || "secret"}`.toUpperCase(), value);
  const hideHeader: Hide = (name, value) => {
    const [scheme = ""] = new RegExp(`^${SCHEME}`, "i").exec(value) ?? [];
    return scheme + hide(name, value.slice(scheme.length));
  };
  function hideArgument(argument: string, index: number, all: string[]): string {
    const before = all[index - 1] ?? "";
    const flag = before.length > LONGEST_INSPECTED ? undefined : SECRET_FLAG.exec(before)?.[1];
    return flag && !argument.startsWith("--") ? hide(flag, argument) : maskText(argument, hide);
  }

  const { command, args, env, url, headers } = definition;
  const masked = {
    ...definition,
    ...(command && { command: maskText(command, hide) }),
    ...(args && { args: args.map(hideArgument) }),
    ...(env && { env: mapValues(env, hideAs) }),
    ...(url && { url: maskText(url, hide) }),
    ...(headers && { headers: mapValues(headers, hideHeader) }),
  };
  const references = [...hidden.keys()].map((name) => `\${${name}}`);
  const expansion = expandSecrets(references, Object.fromEntries(hidden), true);
  return { definition: masked, scrub: (text) => (expansion.ok ? expansion.value.scrub(text) : text) };
}
