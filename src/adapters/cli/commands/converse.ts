import { describeBill } from "../../../core/accounting/describe.ts";
import { homeOf } from "../../host/places.ts";
import { conversationsOf } from "../conversation/branches.ts";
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
      const opened = await workspaceFor(engine, flags, "conversation");
      // After a rewind or a fork, the newest conversation is the one that was being had.
      const workspace = await opened.conversation((await conversationsOf(opened)).at(-1) ?? opened.worker);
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
