// Activates a package, and kills its own process as soon as the nth record has been stored.
//   node dying-activation.mjs DATABASE N KEY-PAIR PACKAGE
import process from "node:process";
import { createEngine, openStorage, signerOf } from "fenceline";

const [database, nth, keys, name] = process.argv.slice(2);
const storage = await openStorage(database);
let appends = 0;
const dying = new Proxy(storage, {
  get: (_, method) =>
    method === "append"
      ? async (batch) => {
          const stored = await storage.append(batch);
          if (++appends === Number(nth)) process.kill(process.pid, "SIGKILL");
          return stored;
        }
      : storage[method]?.bind(storage),
});

const [privateKey, publicKey] = await Promise.all(
  JSON.parse(keys).map((key) => crypto.subtle.importKey("jwk", key, "Ed25519", true, key.key_ops)),
);
const policy = await (await createEngine({ storage: dying })).policy();
await policy.operator(await signerOf({ privateKey, publicKey })).activate(await policy.plan(name));
