import { type JSX, render } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Result } from "../../../core/api.ts";
import { ok } from "../../../core/contracts/result.ts";
import { act } from "./api/client.ts";
import { credentials } from "./api/credentials.ts";
import { useCell } from "./cell.ts";
import { Trouble, useAttempt } from "./parts/trouble.tsx";
import { hrefOf, route } from "./route.ts";
import { Brand } from "./shell/brand.tsx";
import { onKey } from "./shell/keys.ts";
import { latestFirst } from "./shell/names.ts";
import { Shell } from "./shell/shell.tsx";
import { SignIn } from "./shell/sign-in.tsx";
import { applyTheme } from "./shell/theme.tsx";

/** Goes to the workspace that was last used, or else to the caller's default one. */
async function openLatest(): Promise<Result<unknown>> {
  const listed = await act("workspace.list");
  if (!listed.ok) return listed;
  const [latest] = latestFirst(listed.value.workspaces);
  const found = latest ? ok(latest) : await act("workspace.attach");
  // A link may have been followed meanwhile.
  if (found.ok && !route.value.workspace) location.replace(hrefOf({ workspace: found.value.name }));
  return found;
}

function Opening(): JSX.Element | null {
  const attempt = useAttempt();
  useLayoutEffect(() => void attempt.make(openLatest), []);
  return attempt.problem ? (
    <main class="sign-in">
      <div>
        <h1>
          <Brand />
        </h1>
        <Trouble problem={attempt.problem} isNews />
        <button type="button" onClick={() => attempt.make(openLatest)}>
          Try again
        </button>
      </div>
    </main>
  ) : null;
}

function App(): JSX.Element {
  const [{ token, isRefused }, here] = [useCell(credentials), useCell(route)];
  if (isRefused) return <SignIn wasRefused={token !== undefined} />;
  return here.workspace ? <Shell key={token} route={here} workspace={here.workspace} /> : <Opening key={token} />;
}

applyTheme();
addEventListener("keydown", onKey);
render(<App />, document.body);
