// What a model reads about each executor.
import type { SandboxOptions } from "./options.ts";

const fenced = (heading: string, body: string): string => `\`\`\`${heading}\n${body}\n\`\`\``;

function confinement({ sandbox, sandboxHosts }: SandboxOptions): string {
  if (sandbox !== "workspace") return "- What it leaves running in the background is stopped when your task ends.";
  const hosts = sandboxHosts.length > 0 ? `only these hosts: ${sandboxHosts.join(", ")}` : "no other host";
  return `- It can write only the project and its own $TMPDIR, and reach ${hosts}.
- Start a server and its client in one command: neither outlives it.`;
}

export const interpreterDocument = (name: string, summary: string, example: string, options: SandboxOptions): string =>
  `# ${name}

${summary} The body is the program. Its output arrives in a later turn, as \`#stdout\` and \`#stderr\`.

${fenced(name, example)}

| Heading | Meaning |
| --- | --- |
| \`${name} (folder)\` or \`${name} [{"cwd":"folder"}]\` | Runs there, not in the project's root |
| \`${name} (path/to/script)\` | Runs that file, with the body as its standard input |
| \`${name} (worker://~/script)\` | The same, on a temporary copy of a resource |
| \`${name} <5>\` | Stops it after 5 minutes |
| \`${name} [{"env":{"NAME":"value"}}]\` | Adds variables; few of the host's are passed on |
| \`${name} [{"stdin":"open"}]\` | Keeps its input open, for a SEND to the run's address |
| \`${name} [{"background":true}]\` | Lets the rest of the turn go ahead at once |

- There is no terminal, editor or pager, and nothing carries over from one run to the next but files.
${confinement(options)}
`;

export const jqDocument = (): string =>
  `# jq

Filters JSON with jq 1.8. The body is the filter and the target is the input; with no target the input is null.

${fenced("jq (package.json)", ".dependencies | keys")}

Options: \`[{"raw":true}]\` prints strings without quotes, \`"compact"\` prints a value a line, and \`"slurp"\` reads
all the input's values as one array. It sees no other file and none of the host's variables.
`;

export const sqliteDocument = (): string =>
  `# sqlite

Runs SQL, one statement or several. Each row comes back as a JSON object on its own line.

${fenced("sqlite", "CREATE TABLE t(n);\nINSERT INTO t VALUES (2), (3);\nSELECT sum(n) AS total FROM t;")}

With no target the database is in memory, lasts for this run and reaches no file. \`sqlite (data/app.db)\` opens that
file of the project, and creates it if it is absent. The first error ends the run, and statements before it stand
unless they were inside BEGIN and COMMIT. There are no dot commands: query \`sqlite_schema\` for the tables.
`;
