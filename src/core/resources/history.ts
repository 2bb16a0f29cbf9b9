import { type Address, formatAddress } from "../address/address.ts";
import { select } from "../address/globs.ts";
import { fail, ok } from "../contracts/result.ts";
import { rowAddress, rowPath } from "../journal/rows.ts";
import type { Item } from "../log/log.ts";
import { selectRows } from "../log/select.ts";
import type { WorkerState } from "../state/worker.ts";
import { each } from "../text/intervals.ts";
import { mimetypeOf } from "../text/mimetypes.ts";
import { ownerOf } from "./entries.ts";
import { notFound, type Resource, type Scheme, unknownChannel, type World } from "./resource.ts";
import { textResource } from "./stored.ts";

function mimetypeOfRow({ row }: Item): string {
  if (row.op === "FIND") return "application/json";
  return row.op === "READ" && row.operands?.[0] ? mimetypeOf(row.operands[0]) : "text/markdown";
}

/** A row's body. Its lines count from 1, whatever numbers they had where they came from. */
export function rowResource(item: Item, world: World): Resource {
  const texts = item.row.body?.text.split("\n") ?? [];
  for (const line of each(item.trimmed)) texts[line - 1] = "";
  const text = texts.length === 0 ? "" : `${texts.join("\n")}\n`;
  return {
    ...textResource(rowAddress(item.row), text, world, mimetypeOfRow(item)),
    anchored: true,
    gone: item.trimmed,
  };
}

function rowsAt({ authority, path }: Address, { self }: World): ReturnType<typeof selectRows> {
  if (!authority) return selectRows(self.log, path);
  return fail(400, "bad-log-address", "A log address has three slashes.", { recovery: "Write log:///1/2/3." });
}

/** The caller's own log. Folded lines can be read and searched; trimmed lines and retired rows cannot. */
export const logScheme: Scheme = {
  async select(address, world) {
    const rows = rowsAt(address, world);
    if (!rows.ok) return rows;
    const { exact, items } = rows.value;
    const paths = exact && items.length === 0 ? [address.path] : items.map(({ row }) => rowPath(row));
    return ok({ exact, paths, folders: new Map() });
  },

  async read(address, world) {
    const rows = rowsAt(address, world);
    if (!rows.ok) return rows;
    const [item] = rows.value.exact ? rows.value.items : [];
    if (!item)
      return notFound(formatAddress(address), "A row's address is on its heading. A killed row is gone for good.");
    if (address.channel && address.channel !== "body")
      return unknownChannel(rowAddress(item.row), address.channel, ["body"]);
    return ok(rowResource(item, world));
  },
};

/** A read-only scheme of texts that a worker keeps by coordinate. */
function coordinates(
  example: string,
  paths: (worker: WorkerState) => Iterable<string>,
  textAt: (worker: WorkerState, path: string) => string | undefined,
): Scheme {
  return {
    async select(address, world) {
      const owner = await ownerOf(address, world);
      if (!owner.ok) return owner;
      if (textAt(owner.value, address.path) !== undefined) return select([address.path], address.path);
      const selected = select([...paths(owner.value)].sort(), address.path);
      if (!selected.ok) return selected;
      const inOrder = selected.value.paths.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
      return ok({ ...selected.value, paths: inOrder });
    },
    async read(address, world) {
      const owner = await ownerOf(address, world);
      if (!owner.ok) return owner;
      const [name, text] = [formatAddress(address), textAt(owner.value, address.path)];
      return text === undefined ? notFound(name, `The form is ${example}.`) : ok(textResource(name, text, world));
    },
  };
}

export const promptScheme = coordinates(
  "prompt:///loop/number",
  ({ loops }) => loops.flatMap(({ number, prompts }) => prompts.map((_, index) => `${number}/${index + 1}`)),
  ({ loops }, path) => {
    const [, loop, number] = /^(\d+)\/(\d+)$/.exec(path) ?? [];
    return loops[Number(loop) - 1]?.prompts[Number(number) - 1]?.text;
  },
);

export const opsScheme = coordinates(
  "ops:///loop/turn",
  ({ programs }) => programs.keys(),
  ({ programs }, path) => programs.get(path)?.text,
);

export const reasoningScheme = coordinates(
  "reasoning:///loop/turn",
  ({ programs }) => [...programs].filter(([, { reasoning }]) => reasoning).map(([path]) => path),
  ({ programs }, path) => programs.get(path)?.reasoning || undefined,
);
