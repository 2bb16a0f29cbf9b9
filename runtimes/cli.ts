#!/usr/bin/env node
import process from "node:process";
import { main } from "../src/adapters/cli/main.ts";

process.exitCode = await main(process.argv.slice(2), async (options) =>
  (await import("./node.ts")).createEngine(options),
);
