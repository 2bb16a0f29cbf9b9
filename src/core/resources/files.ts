import { type Address, decodePath, isOutside, normalisePath } from "../address/address.ts";
import { below, select } from "../address/globs.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { paced } from "../contracts/pace.ts";
import { type Failure, fail, ok, type Result } from "../contracts/result.ts";
import type { Place } from "../ports/files.ts";
import { isBinary, mimetypeOf } from "../text/mimetypes.ts";
import { notFound, type Scheme, type Stored, type World } from "./resource.ts";
import { outlined, present } from "./stored.ts";

const noFiles = (): Failure =>
  fail(501, "no-files", "This workspace has no project files.", { recovery: "Keep text under worker:/// instead." });

/** A member's name wins over any other reading: it may hold `#` or `%28`, or start like the root's own path. */
function named({ path, channel }: Address, checkout: Checkout): { path: string; channel?: string } {
  if (checkout.has(path) && channel === undefined) return { path };
  if (channel !== undefined && checkout.has(`${path}#${channel}`)) return { path: `${path}#${channel}` };
  // Commands print absolute paths, and models copy them.
  const root = `${normalisePath(checkout.root.path ?? "")}/`;
  const absolute = root.length > 1 && `${path}/`.startsWith(root) && below(checkout.members, root).length === 0;
  return { path: decodePath(absolute ? path.slice(root.length) : path), channel };
}

const folder = (status: number, path: string): Failure =>
  fail(status, "folder", `${path || "."} is a folder.`, {
    recovery: `Name one file, or list them with FIND (${normalisePath(`${path}/*`)}).`,
  });

const notMember = (status: number, path: string): Failure =>
  fail(status, "not-a-member", `${path} exists, but is not among the files that this workspace may see.`, {
    recovery: "Those are the files that git tracks, that the user includes, or that EDIT, COPY or MOVE created.",
  });

const notAFile = (path: string): Failure =>
  fail(403, "not-a-file", `${path} cannot be a file: it is a broken link or a device, or a file is in its way.`, {
    recovery: "Choose another path.",
  });

const isWild = (path: string): boolean => /[*?]/.test(path);

const globTarget = (path: string): Failure =>
  fail(400, "glob-target", `${path} is a glob, and one file is needed here.`, {
    recovery: "Write one operation for each file; FIND lists them.",
  });

async function load(path: string, place: Place, checkout: Checkout, world: World): Promise<Result<Stored>> {
  const { settings, formats } = world;
  if (place.size > settings.maxFileBytes) {
    return fail(413, "file-too-large", `${path} has ${place.size} bytes, and the limit is ${settings.maxFileBytes}.`, {
      recovery: "Use a command to look at part of it.",
    });
  }
  const read = await checkout.root.files.read(place.realPath);
  if (!read.ok) return read;
  const [address, bytes] = [place.realPath, read.value];
  const binary =
    isBinary(bytes) || mimetypeOf(address) === "application/pdf" || formats.hosted?.(address) !== undefined;
  const link = address === path ? undefined : path;
  return ok(await paced(outlined({ address, bytes, binary, mode: place.mode, link }), world.system));
}

async function loadMember(address: Address, world: World): Promise<Result<Stored>> {
  const { checkout } = world;
  if (!checkout) return noFiles();
  const { path } = named(address, checkout);
  if (path.endsWith("/")) return folder(404, path);
  if (isWild(path) && !checkout.has(path)) return globTarget(path);
  const absent = (): Failure => notFound(path, `Look for it with FIND (**/${path.split("/").at(-1)}).`);
  // Outside the root, even whether a file exists is none of the model's business.
  if (!checkout.has(path) && isOutside(path)) return absent();

  const place = await checkout.root.files.locate(path);
  if (!place.ok) return place;
  const { kind, realPath } = place.value;
  if (kind === "file" && checkout.has(realPath)) return load(path, place.value, checkout, world);
  if (isOutside(realPath) && realPath !== path) {
    return fail(404, "link-leaves-project", `${path} goes through a link that leads outside the project.`);
  }
  if (kind === "folder") return folder(404, path);
  return kind === "file" ? notMember(404, path) : absent();
}

/** Members of the checkout. A link is judged by the file it leads to. */
export const fileScheme: Scheme = {
  async select(address, { checkout }) {
    if (!checkout) return noFiles();
    const { path, channel } = named(address, checkout);
    const selected = select(checkout.members, path);
    // The `#` was part of the name, and the caller will put it back.
    const isWholeName = selected.ok && selected.value.exact && channel !== address.channel;
    return isWholeName ? ok({ ...selected.value, paths: [address.path] }) : selected;
  },

  load: loadMember,

  async read(address, world) {
    const stored = await loadMember(address, world);
    if (!stored.ok || !world.checkout) return stored.ok ? noFiles() : stored;
    const resource = await present(stored.value, named(address, world.checkout).channel, world);
    return resource.ok && !world.checkout.isWritable(stored.value.address)
      ? ok({ ...resource.value, anchored: false })
      : resource;
  },

  async slot(address, world) {
    const { checkout } = world;
    if (!checkout) return noFiles();
    const { path, channel } = named(address, checkout);
    if (channel !== undefined && channel !== "body")
      return fail(403, "read-only", `#${channel} of ${path} cannot be written.`);
    if (path.endsWith("/")) return folder(403, path);
    if (isWild(path) && !checkout.has(path)) return globTarget(path);

    const place = await checkout.root.files.locate(path);
    if (!place.ok) return place;
    const { kind, realPath } = place.value;
    if (kind === "file" && checkout.has(realPath)) {
      if (!checkout.isWritable(realPath))
        return fail(403, "read-only", `${realPath} is above the root, so it is read-only.`);
      const stored = await load(path, place.value, checkout, world);
      return stored.ok ? ok({ address: realPath, stored: stored.value }) : stored;
    }
    if (kind === "absent" || isOutside(realPath)) {
      const admitted = await checkout.admitCreation(realPath);
      if (!admitted.ok) return admitted;
    }
    if (kind === "absent") return ok({ address: realPath });
    if (kind === "folder") return folder(403, path);
    return kind === "file" ? notMember(403, path) : notAFile(path);
  },

  async identify(address, { checkout }) {
    const place = await checkout?.root.files.locate(named(address, checkout).path);
    return place?.ok ? place.value.realPath : undefined;
  },

  lengths: async (paths, { checkout }) => (await checkout?.root.files.sizes(paths)) ?? [],
};
