// A program in a real pseudo-terminal, made by util-linux `script`, with xterm.js as the screen.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import xterm from "@xterm/headless";

export const hasPty = /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");

export const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** `command` is a line for `sh`. `lagMs` delays what the program writes, as a slow link does. */
export function openPty(command, { cwd, env, columns = 100, rows = 30, lagMs = 0 }) {
  const screen = new xterm.Terminal({ cols: columns, rows, scrollback: 10_000, allowProposedApi: true });
  const record = join(env.HOME, `pty-${randomUUID()}`);
  const facts = () => readFileSync(record, "utf8").split("\n");
  const line = `(tty; echo $$) > ${quote(record)}; stty cols ${columns} rows ${rows}; ${command}`;
  const child = spawn("script", ["-qefc", line, "/dev/null"], { cwd, env: { TERM: "xterm-256color", ...env } });
  const type = (keys) => void child.stdin.write(keys);
  let raw = "";
  child.stdin.on("error", () => {});
  child.stdout.setEncoding("utf8").on("data", (text) => {
    raw += text;
    setTimeout(() => screen.write(text), lagMs);
  });
  screen.onData(type);

  /** The scrollback and the screen. */
  function text() {
    const { active } = screen.buffer;
    const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString(true));
    return lines
      .map((line) => line.trimEnd())
      .join("\n")
      .trimEnd();
  }

  async function until(isSo, wanted) {
    for (const deadline = Date.now() + 20_000; !isSo(); await sleep(10))
      if (Date.now() > deadline) throw new Error(`Waited in vain for ${wanted}. The screen:\n${text()}`);
  }
  const shows = (wanted) => (typeof wanted === "string" ? text().includes(wanted) : wanted.test(text()));

  return {
    screen,
    type,
    text,
    raw: () => raw,
    sees: (wanted) => until(() => shows(wanted), wanted),
    loses: (unwanted) => until(() => !shows(unwanted), `the end of ${unwanted}`),
    resize(columns, rows) {
      screen.resize(columns, rows);
      execFileSync("stty", ["-F", facts()[0], "cols", `${columns}`, "rows", `${rows}`]);
    },
    exited: once(child, "close").then(async ([code]) => {
      await sleep(lagMs + 1);
      await new Promise((resolve) => screen.write("", resolve));
      return code;
    }),
    /** Ends the program, which leads a process group of its own. */
    async close() {
      if (child.exitCode !== null) return;
      spawnSync("sh", ["-c", `kill -s KILL -- -${facts()[1]}`]);
      child.kill("SIGKILL");
      await once(child, "close");
    },
  };
}
