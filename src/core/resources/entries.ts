import { type Address, formatAddress, isOutside } from "../address/address.ts";
import { below, select } from "../address/globs.ts";
import { GENERATED } from "../checkout/instructions.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import type { Entries } from "../state/entries.ts";
import type { WorkerState } from "../state/worker.ts";
import { encode } from "../text/encoding.ts";
import { failure, notFound, type Resource, type Scheme, type Stored, type World } from "./resource.ts";
import { present, textResource } from "./stored.ts";

/** The worker that an address's authority names. No name, or `~`, is the caller. */
export async function ownerOf({ authority }: Address, world: World): Promise<Result<WorkerState>> {
  const worker = authority === "" || authority === "~" ? world.self : await world.worker(authority);
  return worker ? ok(worker) : fail(404, "unknown-worker", `There is no worker named ${authority}.`);
}

async function spaceOf(address: Address, world: World): Promise<Result<Entries>> {
  if (address.authority === "") return ok(world.shared);
  const owner = await ownerOf(address, world);
  if (!owner.ok) return owner;
  return ok(owner.value === world.self && address.path.startsWith(GENERATED) ? world.generated : owner.value.entries);
}

const canonical = (address: Address, world: World): string =>
  formatAddress({
    ...address,
    authority: address.authority === world.self.name ? "~" : address.authority,
    channel: undefined,
  });

/** Half a character reads as it would in a file, so that the text and the bytes agree. */
const storedEntry = (address: string, text: string): Stored => ({
  address,
  text: text.toWellFormed(),
  bytes: encode(text),
  binary: false,
});

function whyReadOnly(address: Address, space: Entries, world: World): string | undefined {
  if (address.channel !== undefined && address.channel !== "body")
    return `#${address.channel} is derived from the entry`;
  if (space === world.generated) return "the engine generates it";
  return space === world.shared || space === world.self.entries ? undefined : "it belongs to another worker";
}

/** `worker://ann` with no path is the result of that worker's latest loop. */
async function readResult(address: Address, world: World): Promise<Result<Resource>> {
  const owner = await ownerOf(address, world);
  if (!owner.ok) return owner;
  const ending = owner.value.loops.at(-1)?.ending;
  if (!ending)
    return fail(425, "worker-live", `${formatAddress(address)} has not finished.`, { recovery: "WAIT for it." });
  return ending.problem
    ? failure(ending.problem)
    : ok(textResource(formatAddress(address), ending.content ?? "", world));
}

/** Scratch text: `worker:///` is shared, and `worker://~/` is the caller's own. */
export const entryScheme: Scheme = {
  async select(address, world) {
    if (address.bare) return ok({ exact: true, paths: [""], folders: new Map() });
    const space = await spaceOf(address, world);
    return space.ok ? select(space.value.paths, address.path) : space;
  },

  async read(address, world) {
    if (address.bare) return readResult(address, world);
    const space = await spaceOf(address, world);
    if (!space.ok) return space;
    const text = space.value.get(address.path);
    const name = canonical(address, world);
    if (text === undefined) return notFound(name, `List what there is with FIND (worker://${address.authority}/**).`);
    const resource = await present(storedEntry(name, text), address.channel, world);
    return resource.ok && whyReadOnly(address, space.value, world)
      ? ok({ ...resource.value, anchored: false })
      : resource;
  },

  identify: async (address, world) => canonical(address, world),

  async slot(address, world) {
    const { path } = address;
    const name = canonical(address, world);
    if (address.bare || isOutside(path) || /[*?]/.test(path)) {
      return fail(400, "not-an-entry", `${name} does not name one entry.`, { recovery: "Write worker:///name.md." });
    }
    const space = await spaceOf(address, world);
    if (!space.ok) return space;
    const reason = whyReadOnly(address, space.value, world);
    if (reason) return fail(403, "read-only", `${name} cannot be written: ${reason}.`);
    if (path === "" || path.endsWith("/") || below(space.value.paths, `${path}/`).length > 0) {
      return fail(403, "folder", `${name} is a folder.`, { recovery: "Name one entry; FIND lists them." });
    }
    const text = space.value.get(path);
    return ok({ address: name, stored: text === undefined ? undefined : storedEntry(name, text) });
  },
};
