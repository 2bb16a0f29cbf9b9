import process from "node:process";
import type { Run } from "../../../core/api.ts";
import type { Flags } from "../flags.ts";
import { EXIT, report } from "../outcome.ts";
import { Ui } from "../tui/ui.ts";
import { message } from "../view/blocks.ts";
import { Status } from "../view/status.ts";
import { type Setting, Work } from "./work.ts";

/** `run` and `resume` at a terminal: the conversation's screen, for one task. Gives the exit code. */
export async function followLive(
  start: () => Run,
  given: Omit<Setting, "ui" | "status">,
  flags: Flags,
): Promise<number> {
  const [{ workspace }, status] = [given, new Status()];
  const unfinished = (await workspace.loops()).find((loop) => loop.status === 202);
  status.reset(unfinished?.usage.requests ?? []);
  status.model = "starting";
  const showModel = async (): Promise<void> => {
    status.model = (await workspace.loops()).at(-1)?.model;
  };

  const ui: Ui = new Ui({
    history: [],
    suggest: () => [],
    submit(text) {
      if (work.isOver) return;
      ui.print(message(text));
      work.steer(text);
    },
    activity: (size) => work.activity.rows(size),
    placeholder: () => "Type to steer it",
    status: (width) => status.line(width),
    stop() {
      work.cancel();
      return true;
    },
    quit: (how) => how === "interrupted" && process.exit(EXIT.cancelled),
  });
  const run = start();
  const work = new Work(run, { ...given, ui, status });
  // A run that is refused says why in its result.
  void run.started.then(showModel).catch(() => undefined);
  ui.open();
  const result = await work.result.finally(ui.close);
  return report({ ...result, content: undefined }, workspace, flags);
}
