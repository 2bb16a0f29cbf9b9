export const TRANSFERS = ["COPY", "MOVE", "KILL"] as const;

/** What this worker may do. The card teaches nothing else. */
export interface Abilities {
  previewLines: number;
  files: boolean;
  finds: boolean;
  reads: boolean;
  edits: boolean;
  transfers: (typeof TRANSFERS)[number][];
  entries: boolean;
  shell: boolean;
  index: boolean;
  delegates: boolean;
  forks: boolean;
  branches: boolean;
  asks: boolean;
  /** A line for each remote scheme. */
  remotes: string[];
}

const op = (heading: string, body?: string): string =>
  `\`\`\`${heading}\n${body === undefined ? "" : `${body}\n`}\`\`\``;

const OPENING = `You work by writing operations, each a fenced block. When your response ends they run in order, and their results are rows in the Log of your next turn. Send as many as you can at once. Never write a result yourself. Text outside fences reaches nobody, and you remember nothing but the Log.

The opening line is \`OP (target) <scope> pattern <!-- why -->\`, with only the parts you need. If any body has backtick fences in it, put four backticks around it.`;

const INDEXED = ", ~words to rank by, &symbol (&<f who uses f, &>f what f uses)";

const lines = (...parts: (string | false)[]): string => parts.filter(Boolean).join("\n");

const looking = ({ finds, reads, previewLines, index }: Abilities): string =>
  lines(
    "## Look",
    finds && op("FIND (src/**) /retry|backoff/i"),
    reads && op("READ (src/cart.ts) <40,120>"),
    finds &&
      "FIND lists what a glob selects; with a pattern, the files that match, or in one file every match. Its scope pages the results.",
    reads &&
      `READ costs about half more than a file's listed size. It shows the first ${previewLines} lines, or <7>, <7,9>, <7,-1> (to the end); with a pattern, only the matching lines (READ a scope for what is around them); on a glob, each file.`,
    `Patterns: plain text, /regex/, $.json.path, //xpath${index ? INDEXED : ""}.`,
  );

const CHANGING = `## Change
Lines are shown as \`12<@k3Rw9>text\`: number, anchor, text. Edit by anchor (or by number), and write only the text:
${op("EDIT (src/cart.ts) <@k3Rw9,@Zp01a>", "these lines replace that whole range, both ends included")}
<@k3Rw9> is one line; <@k3Rw9,1,@k3Rw9,1> (line, column, line, column) inserts before it; <0> prepends; <-1> appends; <1,-1> rewrites. No body deletes. With no scope EDIT creates a new file and its folders (only there, add a blank last line for a final newline). \`EDIT (glob) /regex/\` replaces every match with the body, literally.
A turn's EDITs to one file all refer to its text before the turn, and land together or not at all. The result shows the lines around each end of the change, with fresh anchors; other anchors hold unless a line within two of them changed.`;

const TRANSFERRING = {
  COPY: "`COPY (from) (to)` copies",
  MOVE: "`MOVE (from) (to)` moves",
  KILL: "`KILL (path)` deletes",
};

const transferring = ({ transfers }: Abilities): string =>
  `${transfers.map((operation) => TRANSFERRING[operation]).join(", ")}; each path may have a scope.`;

const RUNNING = `## Run
${op("sh", "npm test")}
Runs in the project root, after the EDITs above it, with no input; \`sh <5>\` stops it after 5 minutes. The output arrives as a READ row of your next turn. For a command that may take over a few seconds, add an empty \`WAIT\` block to sleep until it ends, or it will be listed as still running; \`KILL (sh:///1/2/3)\` stops it. The user may be asked before a write or command: respect a rejection.`;

const delegating = ({ forks }: Abilities): string => `## Delegate
${op("WORK (worker://auditor)", "A whole task. The worker shares your files, and knows nothing else.")}
Only for large parts that stand apart. ${forks ? "`FORK` also gives it a copy of your Log. " : ""}It runs beside you: \`WAIT\` sleeps until it answers. SEND to its address tells it more, and KILL stops it.`;

const BRANCHING =
  '`WORK (worker://fixer) [{"branch":"fix/cart"}]` has the worker commit to a new git branch, which is not merged. It needs a clean repository and no running command. Such workers run one at a time, and you sleep until the last is done.';

const ASKING =
  "`BARE (path)` with a question as its body asks a model about one text, without reading it into your Log.";

const FINISHING = `## Finish
${op("KILL", "Your answer to the user, in Markdown.")}
KILL with no target, and the answer as its body, ends the task. Send it by itself, once you have seen the results that it reports. \`SEND\` with a body tells the user something and carries on.`;

const REMEMBERING = `## Keep the Log small
A row's heading ends in its size in tokens, its status is an HTTP code, and origin _plurnk means the engine did it. A row with tokensBody but no body is folded, like the \`ops\` rows that hold your past responses. The budget's limit is a guess for three turns, and measured after. Results that do not fit arrive folded. \`NOTE\` with a body keeps findings and plans. As the budget fills, NOTE what you still need, and in the same turn clear rows that you are done with:
${op("KILL (log:///1/[3-9])")}
KILL removes rows for good, and leaves no row itself. \`FOLD\` hides their bodies, and \`OPEN\` shows them again. An address is log:///task/turn/row; leave off the end, use a range as above, or pick a kind (log:///**/READ).`;

/** The language, as a model is taught it. */
export function languageCard(abilities: Abilities): string {
  const { finds, reads, edits, transfers, shell, delegates, branches, asks } = abilities;
  return [
    OPENING,
    (finds || reads) && looking(abilities),
    lines(edits && CHANGING, transfers.length > 0 && transferring(abilities)),
    shell ? RUNNING : "You cannot run commands here.",
    delegates && delegating(abilities),
    delegates && branches && BRANCHING,
    asks && ASKING,
    FINISHING,
    REMEMBERING,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export const resourceDirectory = ({ files, edits, entries, shell, remotes }: Abilities): string =>
  [
    files &&
      (edits
        ? "src/a.ts: a project file. You can read and edit only members: files that git tracks, that the user added, or that you created with an operation."
        : "src/a.ts: a project file. You can read only members: files that git tracks, or that the user added."),
    entries && "worker:///x.md, worker://~/x.md: shared and private scratch text, never on disk.",
    shell && "sh:///1/2/3, sh:///1/2/3#stderr: a command's whole output.",
    "prompt:///1/1, ops:///1/2: a prompt; what you wrote in a turn.",
    ...remotes,
  ]
    .filter(Boolean)
    .join("\n");
