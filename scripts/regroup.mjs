// The bundler gives each set of modules that some lazy import shares a file of its own, so a launch would load some
// eighty small files, at half a millisecond each. This joins those that are always loaded together.
import { rmSync } from "node:fs";
import { basename, isAbsolute, resolve } from "node:path";
import { rollup } from "rollup";

/** An entry that has no `node:` modules must not be given any, even by way of a lazy import. */
const PORTABLE = ["edge", "core", "parser"];

export async function regroup(folder, entries) {
  const input = Object.fromEntries(entries.map((name) => [name, resolve(folder, `${name}.js`)]));
  const bundle = await rollup({
    input,
    external: (id) => !id.startsWith(".") && !isAbsolute(id),
    treeshake: false,
    preserveEntrySignatures: "strict",
    logLevel: "silent",
  });

  let loaded;
  function loadedBy(name, getModuleInfo) {
    const ids = new Set([input[name]]);
    for (const id of ids) {
      const { importedIds, dynamicallyImportedIds } = getModuleInfo(id);
      for (const next of PORTABLE.includes(name) ? [...importedIds, ...dynamicallyImportedIds] : importedIds)
        ids.add(next);
    }
    return ids;
  }

  const { output } = await bundle.write({
    dir: folder,
    hoistTransitiveImports: false,
    minifyInternalExports: false,
    manualChunks(id, { getModuleInfo }) {
      loaded ??= new Map(entries.map((name) => [name, loadedBy(name, getModuleInfo)]));
      if (getModuleInfo(id).isEntry || !loaded.get("node").has(id)) return undefined;
      return `shared-${entries.map((name) => Number(loaded.get(name).has(id))).join("")}`;
    },
    chunkFileNames: ({ name }) => `${name.replace(/-\w+$/, "")}-[hash].js`,
  });
  const written = new Set(output.map(({ fileName }) => fileName));
  for (const path of bundle.watchFiles) if (!written.has(basename(path))) rmSync(path);
  await bundle.close();
}
