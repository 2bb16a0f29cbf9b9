import { spawnSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { finish, flowOf, passage } from "../flows/steps.ts";
import { LAUNCH } from "../support/cli.ts";
import { answer, op } from "../support/harness.ts";
import { quote } from "./pty.mjs";
import { desk, FENCELINE, IDLE, KEY, test } from "./support.ts";

const write = (path: string, text: string) => [op(`EDIT (${path})`, text), answer(`Wrote ${path}.`)];

test("/undo, /rewind, /fork and /new move the files and the model's memory", async () => {
  const { root, server, converse } = await desk([
    ...["b", "c", "d"].flatMap((name) => write(`${name}.txt`, name)),
    answer("Asked again."),
    answer("Blank."),
  ]);
  const files = () => spawnSync("ls", { cwd: root, encoding: "utf8" }).stdout.replace(/\.txt\s/g, "");
  const terminal = await converse(["--approve", "accept"]);
  for (const name of ["b", "c", "d"]) await terminal.say(`Make ${name}`, `Wrote ${name}.txt.`);
  await terminal.say("/undo", "put back d.txt");
  expect(files()).toBe("abc");

  await terminal.say("/fork side", "Now in side, a copy");
  terminal.send("/rew");
  await terminal.sees("❯ 3  Make d");
  terminal.send(KEY.down);
  await terminal.sees(/Rewound to before message 2.*─\n› Make c$/s);
  expect(files()).toBe("ab");
  await terminal.say(" differently", "Asked again.");
  expect(server.requests[6].user).toMatch(/Make b.*Make c differently/s);
  expect(server.requests[6].user).not.toMatch(/Make d|Wrote c/);

  terminal.send("/rewind 1");
  await terminal.sees(/before message 1.*─\n› Make b$/s);
  expect(files()).toBe("a");
  await terminal.say("\x15/fork main", "Now in main.");
  await terminal.say("/new", "A new conversation.");
  await terminal.say("Hello", "Blank.");
  expect(server.requests[7].user).not.toContain("Make b");
  await terminal.say("/cost", /custom\/local +8 requests; \d+ tokens in/);
});

test("run --continue, resume, cancel, log and undo take up the branch that was being had", async () => {
  const { root, server, model, converse, shell } = await desk([
    answer("Noted."),
    answer("Noted too."),
    "A flow's product.",
    op("EDIT (a.txt) <1>", "uno"),
    answer("Translated."),
    op("sh", "touch late"),
  ]);
  const terminal = await converse(["--workspace", "w"]);
  await terminal.say("/new", "is new already.");
  await terminal.say("/fork", "nothing to branch yet.");
  await terminal.say("Remember apples", "Noted.");
  await terminal.say("/new", "A new conversation.");
  await terminal.say("Remember pears", "Noted too.");
  terminal.send("/quit");
  await terminal.exited;
  async function piped(...args: string[]) {
    const command = shell(`${FENCELINE} ${args.map(quote).join(" ")} </dev/null 2>&1 | cat; echo over`);
    await command.sees(/^over$/m);
    return command.raw();
  }
  const first = () => readFileSync(join(root, "a.txt"), "utf8").split("\n")[0];

  // Its passage is the newest conversation, but no branch.
  writeFileSync(join(root, "flow.json"), JSON.stringify(flowOf([passage("only"), finish("only")])));
  expect(await piped("flow", "run", "flow.json", "Go", "--workspace", "w", ...model)).toContain("A flow's product.");
  expect(await piped("run", "--continue", "Translate", ...model)).toMatch(/branch chat-2.*resume --workspace/s);
  expect(server.requests[3].user).toContain("pears");
  expect(server.requests[3].user).not.toContain("apples");
  expect(await piped("resume", "--approve", "accept", ...model)).toContain("Translated.");
  expect(first()).toBe("uno");
  expect(await piped("log")).toContain("Remember pears");
  await piped("undo");
  expect(first()).toBe("one");
  expect(await piped("run", "--continue", "Again", ...model)).toContain("resume --workspace");
  expect(await piped("cancel")).not.toContain("fenceline:");
  expect(await piped("resume")).toContain("no unfinished loop");
});

test("/members, /skills and /mcp list and change what the model has; /help and /quit", async () => {
  const skill = "---\nname: release\ndescription: Cuts a release.\n---\nTag it.\n";
  const { server, converse } = await desk([op("READ (a.txt)"), answer("Looked.")], {
    tree: { "a.txt": "canary\n", ".agents/skills/release/SKILL.md": skill },
  });
  const everything = fileURLToPath(
    new URL("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js", import.meta.url),
  );
  const terminal = await converse();
  await terminal.say("/help", /\/rewind \[number\] +Go back.*Ctrl-D/s);
  await terminal.say("/nonsense", "There is no command /nonsense.");
  await terminal.say("/members", "what git tracks");
  await terminal.say("/members add hide !a.txt", /hide +active +hides a.txt/);
  await terminal.say("/skills", /release +active +Cuts a release\./);
  await terminal.say("/skills disable release", /release +disabled/);
  await terminal.say("/mcp", "There are no MCP servers.");
  await terminal.say(`/mcp add demo ${[...LAUNCH, everything].map(quote).join(" ")} stdio`, /demo +active/);
  await terminal.say("Look", "Looked.");
  expect(server.requests[1].user).toContain("demo.md");
  expect(server.requests[1].user).not.toMatch(/canary|Cuts a release/);
  await terminal.say("/mcp remove demo", /demo +removed/);
  terminal.send("/quit");
  expect(await terminal.exited).toBe(0);
});

test("the first run finds keys and local servers, and remembers the choice; /model changes it", async () => {
  const listings = { "/v1/models": { data: [{ id: "tiny" }, { id: "large" }] } };
  const { server, home, start } = await desk([answer("One."), answer("Two.")], { listings });
  const env = { VLLM_BASE_URL: server.url, ANTHROPIC_API_KEY: "canary-key", ANTHROPIC_BASE_URL: server.origin };
  const terminal = start([], { env });
  await terminal.sees(/Choose a model.*vllm\/tiny +vLLM at http.*anthropic\/claude/s);
  terminal.send("large");
  await terminal.sees("Use it from now on?");
  await terminal.say("", IDLE);
  await terminal.say("Hi", "One.");
  await terminal.say("/model nowhere/x", "does not start with a known provider");
  await terminal.say("/model vllm/tiny", "The model is now vllm/tiny.");
  await terminal.say("Hi", "Two.");

  const config = join(home, ".config/fenceline/config.json");
  expect(JSON.parse(readFileSync(config, "utf8"))).toEqual({ model: "vllm/large" });
  expect(statSync(config).mode & 0o077).toBe(0);
  expect(server.requests.map(({ json }) => json.model)).toEqual(["large", "tiny"]);
  expect(server.lookups).toEqual(expect.arrayContaining(["/ollama/models", "/llamacpp/models", "/lmstudio/models"]));
  expect(terminal.raw()).not.toContain("canary-key");
});

test("a first run that finds nothing says what to set, and keeps the message", async () => {
  const terminal = (await desk([])).start([]);
  await terminal.sees(/No key is set.*Anthropic +ANTHROPIC_API_KEY/s);
  terminal.send("Fix it");
  await terminal.sees(/Fix it.*No key is set.*─\n› Fix it$/s);
});

const SHELLS = {
  bash: ["bash --norc", 'eval "$(fenceline completion bash)"'],
  zsh: ["zsh -f", 'autoload -U compinit; compinit -u -D; eval "$(fenceline completion zsh)"'],
  fish: ["fish --no-config", "fenceline completion fish | source"],
};

for (const [name, [launch, install]] of Object.entries(SHELLS)) {
  test(`${name} completes commands, flags, values and files`, async ({ skip }) => {
    if (spawnSync(name, ["--version"]).error) skip(`It needs ${name}.`);
    const { home, shell } = await desk([], { tree: { "notes.md": "" } });
    writeFileSync(join(home, "fenceline"), `#!/bin/sh\nexec ${FENCELINE} "$@"\n`, { mode: 0o755 });
    const terminal = shell(launch, { env: { PATH: `${home}:${process.env.PATH}` } });
    terminal.send(`${install}; echo ready$HOME`);
    await terminal.sees(`ready${home}`);
    terminal.type("fenceline resu\t--appr\trej\t--replay not\t");
    await terminal.sees("fenceline resume --approve reject --replay notes.md");
  });
}
