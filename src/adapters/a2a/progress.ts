import { createHash, type Hash } from "node:crypto";
import { type Artifact, type Message, type Part, type StreamResponse, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { plural } from "../../core/text/characters.ts";

export type Update = NonNullable<StreamResponse["payload"]>;

/** What is known of a task. */
export interface Progress {
  id: string;
  context: string;
  state: TaskState;
  /** What the agent said with its latest state. */
  remark: string;
}

function partText({ content, filename, mediaType }: Part): string {
  if (content === undefined) return "";
  if (content.$case === "text") return content.value;
  if (content.$case === "data") return `${JSON.stringify(content.value, null, 2)}\n`;
  const whereabouts = content.$case === "url" ? content.value : plural(content.value.byteLength, "byte");
  return `[file: ${[filename, mediaType, whereabouts].filter(Boolean).join(", ")}]\n`;
}

const endLine = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

export const messageText = (message: Message | undefined): string =>
  message?.parts.map((part) => endLine(partText(part))).join("") ?? "";

/** Such as `input-required`. */
export const stateName = (state: TaskState): string =>
  TaskState[state].replace("TASK_STATE_", "").toLowerCase().replace("_", "-");

/** Enough to recognise the text shown so far without keeping it, since an agent can stream without end. */
interface Shown {
  length: number;
  hash: Hash;
}

const nothingShown = (): Shown => ({ length: 0, hash: createHash("sha256") });

const extended = ({ length, hash }: Shown, text: string): Shown => ({
  length: length + text.length,
  hash: hash.update(text, "utf16le"),
});

const startsWith = (text: string, { length, hash }: Shown): boolean =>
  extended(nothingShown(), text.slice(0, length)).hash.digest().equals(hash.copy().digest());

/** Keeps `progress` current, and writes only what is new in each update, be it an event or the whole task again. */
export function reporter(
  progress: Progress,
  write: (channel: "body" | "status", text: string) => void,
): (update: Update) => void {
  const written = new Map<string, Shown>();
  let lastArtifact: string | undefined;
  let isMidLine = false;
  let lastStatus = "";

  function writeBody(text: string, heading?: string): void {
    const whole = heading === undefined ? text : `${isMidLine ? "\n" : ""}${heading && `## ${heading}\n`}${text}`;
    if (whole === "") return;
    write("body", whole);
    isMidLine = !whole.endsWith("\n");
  }

  function onArtifact({ artifactId, name, parts }: Artifact, append: boolean): void {
    // Text parts are joined as they are, because a streamed artifact is stored as one part for each piece.
    const text = parts.map(partText).join("");
    const before = written.get(artifactId);
    const isContinued = before !== undefined && (append || startsWith(text, before));
    const added = isContinued && !append ? text.slice(before.length) : text;
    if (added === "") return;
    written.set(artifactId, extended(isContinued ? before : nothingShown(), added));
    writeBody(added, isContinued && lastArtifact === artifactId ? undefined : name);
    lastArtifact = artifactId;
  }

  function onStatus(status: TaskStatus | undefined): void {
    if (!status) return;
    progress.state = status.state;
    progress.remark = messageText(status.message);
    const line = progress.remark ? `${stateName(status.state)}: ${progress.remark}` : `${stateName(status.state)}\n`;
    if (line === lastStatus) return;
    if (lastStatus === "") write("status", `task: ${progress.id}\ncontext: ${progress.context}\n`);
    write("status", line);
    lastStatus = line;
    // Many agents give their answer here, and make no artifact.
    if (status.state === TaskState.TASK_STATE_COMPLETED && written.size === 0) writeBody(progress.remark, "");
  }

  return ({ $case, value }) => {
    progress.context ||= value.contextId;
    if ($case === "message") writeBody(messageText(value), "");
    if ($case === "artifactUpdate" && value.artifact) onArtifact(value.artifact, value.append);
    if ($case === "task") for (const artifact of value.artifacts) onArtifact(artifact, false);
    if ($case === "task" || $case === "statusUpdate") onStatus(value.status);
  };
}
