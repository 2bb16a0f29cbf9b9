// What is measured. A group's input is made at a tenth of its `size` and at all of it, and its features run in order.
// A feature gives, for a size, the `kind` of job, its `input`, and the model's `replies`. In a `warm` group it is first
// done on a tiny input, so that loading code is left out. One named in brackets only prepares for the next.
import * as inputs from "./inputs.mjs";
import { ANSWER, flowOf, op, roomOf, roomReply, times } from "./scripts.mjs";

export const TINY = 5;

let serial = 0;
/** An edit that changes nothing would do no work. */
const unique = () => `${Date.now()}x${serial++}`;
const doing = (...operations) => ({ kind: "do", input: operations.join("") });
const saying = (...turns) => ({ kind: "run", replies: [...turns, ANSWER] });
const each = (count, heading, body) => times(count, (k) => op(heading(k), body)).join("");

const operations = {
  name: "operations",
  about: "a file of 10,000 lines",
  size: 2000,
  warm: true,
  make: (place, n) =>
    inputs.writeFiles(
      place,
      [TINY, n].map((size) => [`${size}.ts`, inputs.source(size)]),
    ),
  features: {
    "READ of it all": (n) => doing(op(`READ (${n}.ts) <1,-1>`)),
    "EDIT in 200 places": (n) =>
      doing(each(Math.ceil(n / 10), (k) => `EDIT (${n}.ts) <${k * 5 - 4}>`, `// ${unique()}`)),
    "EDIT by pattern, 2,000 matches": (n) => doing(op(`EDIT (${n}.ts) /load \\* \\w+/`, `load * n${unique()}`)),
    "COPY, MOVE and KILL": (n) =>
      doing(op(`COPY (${n}.ts) (copy.ts)`), op("MOVE (copy.ts) (moved.ts)"), op("KILL (moved.ts)")),
    "sh that prints it": (n) => saying(op("sh", `cat ${n}.ts`)),
    "200 NOTEs and SENDs": (n) =>
      saying(times(Math.ceil(n / 10), (k) => op(k % 2 ? "NOTE" : "SEND", `Seen ${k}.`)).join("")),
  },
};

/** The parent may be woken once or many times, so the model has an answer for whoever asks. */
const delegating = (name) => (n) => ({ ...saying(each(n, () => name, "Check one.") + op("WAIT")), thereafter: ANSWER });

const workers = {
  name: "workers",
  about: "30 at once",
  size: 30,
  warm: true,
  make: inputs.writeLevy,
  features: { WORK: delegating("WORK"), FORK: delegating("FORK"), BARE: delegating("BARE") },
};

const dialects = {
  name: "dialects",
  about: "2,000 source files, or 20,000 records",
  size: 2000,
  warm: true,
  make: (place, n) =>
    inputs.writeFiles(
      place,
      [TINY, n].flatMap((size) => [
        ...times(size, (k) => [`${size}/d${k % 40}/f${k}.ts`, inputs.source(8, k * 8)]),
        [`${size}.json`, inputs.json(size * 10)],
        [`${size}.xml`, inputs.xml(size * 10)],
      ]),
    ),
  features: {
    "FIND by path": (n) => doing(op(`FIND (${n}/**/*1.ts)`)),
    "FIND a literal": (n) => doing(op(`FIND (${n}/**) ballast`)),
    "FIND a glob": (n) => doing(op(`FIND (${n}/**) *levy*quay*`)),
    "FIND a regex": (n) => doing(op(`FIND (${n}/**) /function (tide|hold)\\d+/`)),
    "FIND by JSONPath": (n) => doing(op(`FIND (${n}.json) $.calls[?@.tonnes > 900].port`)),
    "FIND by XPath": (n) => doing(op(`FIND (${n}.xml) //call[tonnes > 900]/port`)),
    "FIND ~words": (n) => doing(op(`FIND (${n}/**) ~settles the tariff`)),
    "FIND &symbol": (n) => doing(op(`FIND (${n}/**) &<levy`)),
  },
};

const file = {
  name: "file",
  about: "50 MB",
  size: 50,
  make: inputs.writeLedger,
  features: {
    "(opening)": () => doing(op("READ (note.txt) /note/")),
    "READ 20 lines": () => doing(op("READ (ledger.csv) <40000,40019>")),
    "FIND a regex": () => doing(op("FIND (ledger.csv) /^4000\\d,/")),
    "EDIT a line": () => saying(op("EDIT (ledger.csv) <50000>", unique())),
    "the same, with a diff to review": () => ({ ...saying(op("EDIT (ledger.csv) <50000>", unique())), kind: "review" }),
    undo: () => ({ kind: "undo" }),
  },
};

const checkout = {
  name: "checkout",
  about: "200,000 files",
  size: 200_000,
  make: inputs.writeTree,
  features: {
    "open, and READ": () => doing(op(`READ (${inputs.treePath(7)})`)),
    "a run's survey": () => saying(),
    "FIND by glob": () => doing(op("FIND (**/tide-*7.{go,json})")),
    "EDIT a file": () => saying(op(`EDIT (${inputs.treePath(9)}) <1>`, unique())),
    "create and delete a file": () => saying(op("EDIT (added.txt)", "New."), op("KILL (added.txt)")),
    "a command that stages a file": () => saying(op("sh", `touch ${unique()}.txt && git add ./*.txt`), op("WAIT")),
  },
};

const log = {
  name: "log",
  about: "2,000 rows",
  size: 2000,
  make: inputs.writeLevy,
  features: {
    "(filling)": (n) => saying(each(n, (k) => `READ (levy.ts) <${(k % 990) + 1}>`)),
    "FOLD, OPEN, and KILL by pattern": () =>
      saying(op("FOLD (log:///**/READ)"), op("OPEN (log:///**/READ) /levy/"), op("KILL (log:///**/READ) /./")),
  },
};

const undo = {
  name: "undo",
  about: "1,000 files",
  size: 1000,
  make: (place, n) =>
    inputs.writeFiles(
      place,
      times(n, (k) => [`d${k % 40}/f${k}.ts`, inputs.source(8, k * 8)]),
    ),
  features: {
    "EDIT them by pattern": () => saying(op("EDIT (**/*.ts) /Settles \\w+/", `Settles ${unique()}`)),
    undo: () => ({ kind: "undo" }),
  },
};

const lastTurn = (n) => `${n / 100}/50`;

const history = {
  name: "history",
  about: "10,000 turns",
  size: 10_000,
  make: inputs.writeHistory,
  features: {
    "reopen, and run a turn": () => saying(),
    "the log": () => ({ kind: "log" }),
    "list the turns": () => ({ kind: "turns" }),
    "read a late turn": (n) => ({ kind: "turn", input: lastTurn(n) }),
    "fork after a late turn": (n) => ({ kind: "fork", input: lastTurn(n) }),
  },
};

const digest = {
  name: "digest",
  about: "1,000 turns",
  size: 1000,
  make: inputs.writeHistory,
  features: { digest: () => ({ kind: "digest" }) },
};

const database = {
  name: "database",
  about: "1,000 workspaces",
  size: 1000,
  make: inputs.writeWorkspaces,
  features: { "open one, and run a turn": () => saying(), "list them": () => ({ kind: "workspaces" }) },
};

const remote = {
  name: "remote",
  about: "20 ms a round trip, 1,000 turns stored",
  size: 1000,
  tripMs: 20,
  make: inputs.writeHistory,
  features: {
    "reopen, and run a turn": () => saying(),
    "20 turns that read": (n) => saying(...times(n / 50, inputs.reading)),
    "20 turns that edit": (n) => saying(...times(n / 50, () => op("EDIT (levy.ts) <-1>", `// ${unique()}`))),
    "20 turns that run a command": (n) => saying(...times(n / 50, (k) => op("sh", `echo ${k}`))),
  },
};

const declarations = {
  name: "declarations",
  about: "1,000 signed facts, 200 in force",
  size: 1000,
  make: inputs.writeDeclarations,
  features: {
    "start, and run a turn": () => saying(),
    "a turn that edits": () => saying(op("EDIT (levy.ts) <5>", `// ${unique()}`)),
    inspect: () => ({ kind: "inspect" }),
  },
};

const decisions = {
  name: "decisions",
  about: "5,000 recorded",
  size: 5000,
  make: inputs.writeDecisions,
  features: { inspect: () => ({ kind: "inspect" }) },
};

const undertakings = {
  name: "undertakings",
  about: "200 steps",
  size: 200,
  warm: true,
  make: inputs.writeLevy,
  features: {
    "a flow": (n) => ({ kind: "flow", input: flowOf(n, "call"), replies: times(n, (k) => `Draft ${k}.`) }),
    "a room": (n) => ({ kind: "room", input: roomOf(n, "call"), replies: times(n, (k) => roomReply(k, n, "call")) }),
  },
};

const help = { name: "help", make() {}, features: { "--help": () => ({ kind: "help" }) } };

export const GROUPS = [
  operations,
  workers,
  dialects,
  file,
  checkout,
  log,
  undo,
  history,
  digest,
  database,
  remote,
  declarations,
  decisions,
  undertakings,
  help,
];
