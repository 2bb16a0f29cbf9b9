// A task with edits, commands, approvals and a child, in which no effect can be repeated unnoticed. The model decides
// from the packet alone, so it carries on rightly from wherever a crash has left the log.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";

const op = (heading, body = "") => `\`\`\`${heading}\n${body && `${body}\n`}\`\`\`\n`;
const command = (name) => op("sh", `echo ran >> ${name}.out`);

export const START = { "a.txt": "one\ntwo\n", "b.txt": "b\n", "old.txt": "moved\n", "junk.txt": "junk\n" };

export const END = {
  "a.txt": "top\none\ntwo\nmore\nlast\n",
  "b.txt": "b\nchild\n",
  "new/place.txt": "moved\n",
  "made.txt": "made",
  "first.out": "ran\n",
  "second.out": "ran\n",
  "child.out": "ran\n",
};

const STEPS = {
  main: [
    op("READ (a.txt)"),
    op("EDIT (a.txt) <0>", "top") +
      op("EDIT (a.txt) <-1>", "more") +
      command("first") +
      op("WORK (worker://child)", "Help."),
    op("MOVE (old.txt) (new/place.txt)") + op("EDIT (made.txt)", "made") + op("KILL (junk.txt)"),
    op("EDIT (a.txt) <-1>", "last") + command("second"),
  ],
  child: [op("EDIT (b.txt) <-1>", "child") + command("child")],
};

export function reply({ user }) {
  const worker = /You are worker:\/\/(\w+)/.exec(user)[1];
  if (/^## Child (Streams|Workers)$/m.test(user)) return op("WAIT");
  const step = user.match(/^1:step$/gm)?.length ?? 0;
  if (step < STEPS[worker].length) return op("NOTE", "step") + STEPS[worker][step];

  // Only where it is told that a command's outcome is unknown does the model look, and make up for it.
  const unknown = [...user.matchAll(/→ (sh:\S+) [^\n]*\n[^\n]*fenceline:interrupted/g)].map(([, stream]) => stream);
  const names = unknown.map(
    (stream) => new RegExp(`"stream":"${stream}"[^\\n]*\\n1:[^\\n]*?(\\w+)\\.out`).exec(user)[1],
  );
  const repairs = names.map((name) => op("sh", `[ -s ${name}.out ] || echo ran > ${name}.out`));
  const repaired =
    user
      .match(/^1:repair \d+$/gm)
      ?.at(-1)
      ?.slice(9) ?? "0";
  return repairs.length > Number(repaired)
    ? op("NOTE", `repair ${repairs.length}`) + repairs.join("")
    : op("KILL", `${worker} is done`);
}

/** Starts the task, or carries it on, accepting every proposal. `asked` hears of each. */
export async function finish(engine, root, asked = () => {}) {
  const workspace = await engine.workspace({ root, name: "job" });
  const onProposal = (proposal) => {
    asked(proposal);
    return proposal.accept();
  };
  return workspace.run("Do the job.", { promptId: "the job", onProposal }).result;
}

export function filesIn(root) {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files
    .map((entry) => relative(root, join(entry.parentPath, entry.name)))
    .filter((path) => !path.startsWith(".git/"));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path), "utf8")]));
}
