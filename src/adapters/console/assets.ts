// Run from source, this builds the console on first use. In the package, tsup.config.ts has put the result in its place.
import { fileURLToPath } from "node:url";
import { bundleConsole } from "./bundle.ts";

export const { assets } = await bundleConsole(fileURLToPath(new URL(".", import.meta.url)));
