import { expose, type Remote, wrap } from "comlink";
import { type Failure, messageOf, type Result } from "../../../core/contracts/result.ts";
import { endpoint } from "../../threads/channel.ts";
import { cancelled, crashed } from "../problems.ts";
import { start, type Thread } from "./start.ts";

export interface Pool<Api> {
  /** Gives `call` a worker to itself. If `signal` aborts, the worker is ended. */
  run<T>(call: (api: Remote<Api>) => Promise<Result<T>>, signal?: AbortSignal): Promise<Result<T>>;
  /** Whether it has any worker. */
  readonly isStarted: boolean;
  /** Ends the workers that are idle. The next call starts another. */
  trim(): void;
  close(): void;
}

interface PoolOptions {
  url: URL;
  /** What workers may call back. */
  host: object;
  /** Calls beyond this many wait their turn. */
  size: number;
  /** A worker left idle for this long is ended. */
  idleMs: number;
}

interface Member<Api> {
  thread: Thread;
  /** Dropped when it ends. Comlink holds the thread until this is collected, and the thread leads back here. */
  api?: Remote<Api>;
  /** Set while it is busy: settles its call, which comlink would leave pending if the worker ended. */
  interrupt?: (failure: Failure) => void;
  retirement?: NodeJS.Timeout;
}

export function createPool<Api>({ url, host, size, idleMs }: PoolOptions): Pool<Api> {
  const members = new Set<Member<Api>>();
  const waiting: (() => void)[] = [];
  let closed = false;

  function end(member: Member<Api>, failure: Failure): void {
    if (!members.delete(member)) return;
    clearTimeout(member.retirement);
    member.api = undefined;
    member.thread.stop();
    member.thread.hold(false);
    member.interrupt?.(failure);
  }

  function hire(): Member<Api> {
    const thread = start(url, (failure) => end(member, failure));
    const member: Member<Api> = { thread, api: wrap<Api>(endpoint(thread, "calls")) };
    expose(host, endpoint(thread, "callbacks"));
    members.add(member);
    return member;
  }

  /** Apart from `employ`, where the timer would keep the last call, and all that it leads to, in memory. */
  function rest(member: Member<Api>): void {
    member.thread.hold(false);
    member.retirement = setTimeout(() => end(member, cancelled()), idleMs);
    member.retirement.unref();
  }

  async function employ<T>(
    member: Member<Api>,
    call: (api: Remote<Api>) => Promise<Result<T>>,
    signal?: AbortSignal,
  ): Promise<Result<T>> {
    const abort = () => end(member, cancelled());
    clearTimeout(member.retirement);
    member.thread.hold(true);
    signal?.addEventListener("abort", abort);
    const result = await new Promise<Result<T>>((resolve) => {
      member.interrupt = resolve;
      if (!member.api) return resolve(cancelled());
      call(member.api).then(resolve, (error) => end(member, crashed(messageOf(error))));
    });
    signal?.removeEventListener("abort", abort);
    member.interrupt = undefined;
    if (members.has(member)) rest(member);
    for (const wake of waiting.splice(0)) wake();
    return result;
  }

  function vacancy(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      function wake(): void {
        signal?.removeEventListener("abort", wake);
        resolve();
      }
      signal?.addEventListener("abort", wake);
      waiting.push(wake);
    });
  }

  return {
    async run(call, signal) {
      while (!closed && !signal?.aborted) {
        const member = [...members].find(({ interrupt }) => !interrupt) ?? (members.size < size ? hire() : undefined);
        if (member) return employ(member, call, signal);
        await vacancy(signal);
      }
      return cancelled();
    },
    get isStarted() {
      return members.size > 0;
    },
    trim() {
      for (const member of members) if (!member.interrupt) end(member, cancelled());
    },
    close() {
      closed = true;
      for (const member of members) end(member, cancelled());
    },
  };
}
