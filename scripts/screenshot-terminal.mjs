// Makes docs/images/terminal.png from a real conversation on a copy of examples/shop. Only the model is scripted, and
// its token counts and prices are made up. It needs a build, git, util-linux `script` and Chromium.
//   node scripts/screenshot-terminal.mjs
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { savePicture, screenHtml } from "../test/terminal/picture.mjs";
import { openPty, quote } from "../test/terminal/pty.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { prompts, replies } = JSON.parse(readFileSync(here("../examples/shop.recording.json"), "utf8"));
const script = [
  { content: "```READ (src/cart.js)\n```\n```FIND (test/**) /coupon/\n```\n" },
  { reasoning_content: "The coupon comes off the shipping as well as the goods.", content: replies[1].text },
];

let turn = 0;
const server = createServer((request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const usage = {
    prompt_tokens: 4000,
    completion_tokens: 80,
    prompt_tokens_details: { cached_tokens: 3600 * turn },
    cost: 0.0071,
  };
  const chunk = { choices: [{ index: 0, delta: script[turn++], finish_reason: "stop" }], usage };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
}).listen(0, "127.0.0.1");
await once(server, "listening");

const home = realpathSync(mkdtempSync(join(tmpdir(), "fenceline-picture-")));
const [cwd, env] = [join(home, "shop"), { PATH: process.env.PATH, HOME: home }];
cpSync(here("../examples/shop"), cwd, { recursive: true });
execFileSync("sh", ["-c", "git init -q && git add ."], { cwd, env });

const url = `http://127.0.0.1:${server.address().port}/v1`;
const flags = ["--model", "openrouter/scripted", "--base-url", url, "--context-window", "32000"];
const command = [process.execPath, here("../dist/cli.js"), ...flags].map(quote).join(" ");
const terminal = openPty(`exec ${command}`, { cwd, env, columns: 96, rows: 50 });
try {
  await terminal.sees("Give it a task");
  terminal.type(`${prompts[0]}\r`);
  await terminal.sees("Write this?");
  terminal.type("y\r");
  await terminal.sees("Run this?");
  terminal.type("a");
  await terminal.sees("❯ a");
  mkdirSync(here("../docs/images"), { recursive: true });
  await savePicture([screenHtml(terminal.screen)], here("../docs/images/terminal.png"));
} finally {
  await terminal.close();
  server.close();
  rmSync(home, { recursive: true, force: true });
}
