import { test as anyTest, onTestFinished } from "vitest";
import { PROVIDERS, urlVariable } from "../../src/adapters/providers/table.ts";
import { CLI, LAUNCH } from "../support/cli.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout, scratch } from "../support/scratch.ts";
import { hasPty, openPty, quote } from "./pty.mjs";

export const KEY = { enter: "\r", up: "\x1b[A", down: "\x1b[B", escape: "\x1b", ctrlC: "\x03", ctrlD: "\x04" };
export const IDLE = "Give it a task";
export const FENCELINE = [...LAUNCH, CLI].map(quote).join(" ");

export const test = (name: string, body: (context) => Promise<void>) =>
  anyTest(name, (context) => (hasPty ? body(context) : context.skip("It needs the `script` of util-linux.")));

/** A user at a terminal, in a checkout, with a scripted model. Every provider's address is that model's server. */
export async function desk(replies, { tree = { "a.txt": "one\ntwo\n" }, listings = {}, env = {} } = {}) {
  const [root, home, server] = [checkout(tree), scratch(), await modelServer({ replies, listings })];
  const addresses = PROVIDERS.filter(({ local }) => local).map((row) => [
    urlVariable(row),
    `${server.origin}/${row.id}`,
  ]);
  const variables = { PATH: process.env.PATH, HOME: home, DENO_NO_UPDATE_CHECK: "1", ...Object.fromEntries(addresses) };
  const model = ["--model", "local", "--base-url", server.url, "--context-window", "100000"];

  function shell(line: string, options = {}) {
    const terminal = openPty(line, { cwd: root, ...options, env: { ...variables, ...env, ...options.env } });
    onTestFinished(terminal.close);
    const send = (text: string) => terminal.type(text + KEY.enter);
    /** Sends a message or a command, and waits for what it leads to. */
    const say = async (text: string, outcome: string | RegExp) => {
      send(text);
      await terminal.sees(outcome);
      await terminal.sees(IDLE);
    };
    return { ...terminal, send, say };
  }
  const start = (args: string[], options = {}) => shell(`exec ${FENCELINE} ${args.map(quote).join(" ")}`, options);

  async function converse(args: string[] = [], options = {}) {
    const terminal = start([...model, ...args], options);
    await terminal.sees(IDLE);
    return terminal;
  }
  return { root, home, server, model, shell, start, converse };
}
