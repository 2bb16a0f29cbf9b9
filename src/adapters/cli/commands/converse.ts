import { describeBill } from "../../../core/accounting/describe.ts";
import { homeOf } from "../../host/places.ts";
import { newestBranch } from "../branch.ts";
import { Conversation } from "../conversation/conversation.ts";
import { userEnvironment } from "../environment.ts";
import { misuse } from "../flags.ts";
import { type Invocation, withEngine, workspaceFor } from "../invocation.ts";
import { paint, say, visibleLine } from "../terminal.ts";
import { wrap } from "../tui/layout.ts";
import { askedTerms, replayed } from "./run.ts";

const TERMS = { review: "asks before it changes anything", accept: "acts without asking", reject: "changes nothing" };

export function converse(invocation: Invocation): Promise<number> {
  const [{ flags }, env] = [invocation, userEnvironment()];
  const replay = replayed(flags);
  return withEngine(
    invocation,
    async (engine) => {
      const { model: spec, baseUrl, proposals } = engine.settings;
      const model = replay ? "a recording" : typeof spec === "object" ? spec.name : spec;
      if (baseUrl && !model) throw misuse("A base URL needs a model.", "Add --model with the server's name for it.");
      const workspace = await newestBranch(engine, await workspaceFor(engine, flags, "conversation"));
      const conversation = new Conversation({ engine, workspace, env, model, terms: askedTerms(flags, engine) });

      const root = `${workspace.root}/`.replace(`${homeOf(env)}/`, (home, at) => (at === 0 ? "~/" : home)).slice(0, -1);
      const about = paint("dim", `${visibleLine(root)} · ${TERMS[flags["read-only"] ? "reject" : proposals]} · /help`);
      conversation.ui.print((width) => [...wrap(`${paint("bold", "Fenceline")} ${about}`, width), ""]);
      const code = await conversation.hold();
      const { bill } = conversation.status;
      if (bill.requests.length > 0)
        say(
          paint(
            "dim",
            `workspace ${workspace.name}: ${describeBill(bill)}
Add --continue to take it up again.`,
          ),
        );
      return code;
    },
    replay,
  );
}
