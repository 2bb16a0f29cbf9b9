import * as v from "valibot";
import { Selector } from "../../authority/policy.ts";
import { fixed } from "../../decisions/bounds.ts";
import { isHook } from "../../decisions/hooks.ts";
import { BACKENDS } from "../../decisions/producers.ts";

// A capability's id is `kind:name`. A set of them admits whatever has at least one.

/** The kinds that stand for a selector over what operations demand. */
const SELECTORS: Record<string, (name: string) => object> = {
  access: (access) => ({ access }),
  operation: (operation) => ({ operation }),
  scheme: (scheme) => ({ scheme }),
  runtime: (runtime) => ({ runtime }),
  trait: (trait) => ({ traits: [trait] }),
  tool: (name) => ({ runtime: name.split("/")[0], tool: name.split("/").slice(1).join("/") }),
};

const OTHERS: Record<string, (name: string) => boolean> = {
  model: (name) => name.includes("/"),
  provider: () => true,
  location: (name) => name === "local" || name === "remote",
  hook: isHook,
  backend: (name) => BACKENDS.some((backend) => backend === name),
};

export const OF_OPERATIONS = Object.keys(SELECTORS);

export const kindOf = (id: string): string => id.slice(0, id.indexOf(":"));

const lookUp = <T>(table: Record<string, (name: string) => T>, id: string): T | undefined =>
  Object.hasOwn(table, kindOf(id)) ? table[kindOf(id)]?.(id.slice(id.indexOf(":") + 1)) : undefined;

export const selectorsOf = (ids: readonly string[]): Selector[] =>
  ids.map((id) => lookUp(SELECTORS, id)).filter((selector) => v.is(Selector, selector));

export const CapabilityId = v.pipe(
  v.string(),
  v.check(
    (id) => /^[a-z]+:[!-~]{1,200}$/.test(id) && (selectorsOf([id]).length > 0 || lookUp(OTHERS, id) === true),
    "identifier: a capability, such as access:observe, runtime:sh, tool:github/search or location:local",
  ),
);

export const CapabilityIds = v.pipe(v.array(CapabilityId), v.maxLength(fixed("guardCapabilities")));
