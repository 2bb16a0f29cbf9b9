import {
  Client,
  type ElicitRequest,
  type ElicitResult,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
} from "@modelcontextprotocol/client";
import manifest from "../../../package.json" with { type: "json" };
import { isRecord } from "../../core/contracts/json.ts";
import { type Failure, ok, type Result } from "../../core/contracts/result.ts";
import type { StreamIo } from "../../core/ports/executor.ts";
import { LONGEST_TIMER_MS, stopped } from "../tools/guard.ts";
import type { Link } from "./link.ts";
import { failureOf, isBreakdown, type Named, silent } from "./problems.ts";

/** Whoever waits for an answer. */
export interface Caller {
  signal?: AbortSignal;
  /** How long the server may be silent. Progress starts it again, and time spent asking a person does not count. */
  silenceMs: number;
  ask?: StreamIo["ask"];
}

type Send<T> = (client: Client, options: RequestOptions) => Promise<T>;

interface Pending {
  caller: Caller;
  questions: number;
  restartClock(): void;
}

/** `legacy` opens with the handshake of the 2025 protocols. `auto` first asks whether the server has a later one. */
export type Greeting = "legacy" | "auto";

const UNSUPPORTED_VERSION = -32022;
const METHOD_NOT_FOUND = -32601;

const refusesGreeting = (error: unknown): boolean =>
  error instanceof ProtocolError
    ? error.code === UNSUPPORTED_VERSION || error.code === METHOD_NOT_FOUND
    : error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed && error.cause === undefined;

/** The official client on one link, with its failures as values. No request is ever sent twice. */
export class Connection {
  readonly server: Named;
  readonly client: Client;
  /** Whether the server failed to connect only because it wants the other greeting. */
  wantsOtherGreeting = false;
  onToolsChanged?: () => void;
  readonly #link: Link;
  readonly #pending = new Set<Pending>();
  #broken = false;
  #closing?: Promise<void>;

  constructor(server: Named, link: Link, greeting: Greeting) {
    this.server = server;
    this.#link = link;
    // No `roots`: servers take them in place of the folders that their definition allows.
    this.client = new Client(
      { name: manifest.name, version: manifest.version },
      {
        capabilities: { elicitation: { form: {} } },
        versionNegotiation: { mode: greeting },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => this.onToolsChanged?.() } },
        logger: { debug() {}, warn() {} },
      },
    );
    this.client.setRequestHandler("elicitation/create", ({ params }) => this.#elicit(params));
  }

  get isAlive(): boolean {
    return !this.#broken && this.#link.fault() === undefined;
  }

  open(caller: Caller): Promise<Result<void>> {
    return this.request(caller, (client, { signal, timeout }) =>
      client.connect(this.#link.transport, { signal, timeout }).catch((error: unknown) => {
        this.wantsOtherGreeting = refusesGreeting(error);
        throw error;
      }),
    );
  }

  request<T>(caller: Caller, send: Send<T>): Promise<Result<T>> {
    const { server } = this;
    if (caller.signal?.aborted) return Promise.resolve(stopped(server.alias));
    const controller = new AbortController();
    let clock: NodeJS.Timeout | undefined;

    return new Promise((resolve) => {
      const settle = (result: Result<T>): void => {
        clearTimeout(clock);
        caller.signal?.removeEventListener("abort", stop);
        this.#pending.delete(pending);
        resolve(result);
      };
      const giveUp = (failure: Failure): void => {
        settle(failure);
        controller.abort();
      };
      const stop = (): void => giveUp(stopped(server.alias));
      const restartClock = (): void => {
        clearTimeout(clock);
        if (!this.#pending.has(pending)) return;
        // Any of the calls may be the one that waits for a person.
        const expire = (): void =>
          [...this.#pending].some(({ questions }) => questions > 0)
            ? restartClock()
            : giveUp(silent(server, this.#link, caller.silenceMs));
        clock = setTimeout(expire, caller.silenceMs);
      };
      const pending: Pending = { caller, questions: 0, restartClock };
      this.#pending.add(pending);
      caller.signal?.addEventListener("abort", stop);
      restartClock();

      send(this.client, { signal: controller.signal, timeout: LONGEST_TIMER_MS, onprogress: restartClock }).then(
        (value) => settle(ok(value)),
        (error: unknown) => {
          this.#broken ||= isBreakdown(error);
          settle(failureOf(server, this.#link, error));
        },
      );
    });
  }

  /** A question does not say which call it belongs to, so it goes to the latest that is not asking one already. */
  async #elicit(params: ElicitRequest["params"]): Promise<ElicitResult> {
    const able = [...this.#pending].filter(({ caller }) => caller.ask);
    const asker = able.findLast(({ questions }) => questions === 0) ?? able.at(-1);
    if (!asker || params.mode === "url") return { action: "cancel" };
    const { message, requestedSchema: responseSchema } = params;
    asker.questions++;
    try {
      const answer = await asker.caller.ask?.({ toolName: this.server.alias, arguments: {}, message, responseSchema });
      if (!answer?.ok || answer.value.status === "cancelled") return { action: "cancel" };
      const { payload } = answer.value;
      return { action: "accept", content: (isRecord(payload) ? payload : {}) as ElicitResult["content"] };
    } finally {
      asker.questions--;
      for (const { restartClock } of this.#pending) restartClock();
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#link.close().then(() => this.client.close());
    return this.#closing;
  }
}
