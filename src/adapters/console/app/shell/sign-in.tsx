import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { signIn } from "../api/credentials.ts";
import { Brand } from "./brand.tsx";

/** The field has no name, so not even a form that was submitted by the browser could put the token in an address. */
export function SignIn({ wasRefused }: { wasRefused: boolean }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);

  function submit(event: Event): void {
    event.preventDefault();
    signIn(field.current?.value.trim() ?? "");
  }

  return (
    <main class="sign-in">
      <form onSubmit={submit}>
        <h1>
          <Brand />
        </h1>
        <label class="field">
          Token
          <input ref={field} type="password" autocomplete="off" required />
        </label>
        {wasRefused && (
          <p class="trouble" role="alert">
            The server did not take that token.
          </p>
        )}
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="quiet">
          Give the server's <code>FENCELINE_TOKEN</code>, or open the link that <code>fenceline serve</code> printed.
          The token is kept for this tab only.
        </p>
      </form>
    </main>
  );
}
