import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

export type Assets = Record<"js" | "css" | "svg", string>;

/** Builds the console in `folder` for a browser. `sources` are the files that went into it. */
export async function bundleConsole(folder: string): Promise<{ assets: Assets; sources: string[] }> {
  const { outputFiles, metafile } = await build({
    entryPoints: [join(folder, "app/main.tsx"), join(folder, "styles/index.css")],
    outdir: folder,
    format: "esm",
    target: "es2023",
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
  });
  const built = (extension: string): string => outputFiles.find(({ path }) => path.endsWith(extension))?.text ?? "";
  const svg = await readFile(join(folder, "icon.svg"), "utf8");
  return { assets: { js: built(".js"), css: built(".css"), svg }, sources: Object.keys(metafile.inputs) };
}
