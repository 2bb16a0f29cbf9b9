import { expect, onTestFinished, test, vi } from "vitest";
import { system } from "../../src/adapters/system/index.ts";
import { bytes } from "./support.ts";

const DAY = 86_400_000;

function fakeClock() {
  vi.useFakeTimers({ now: 1000 });
  onTestFinished(() => void vi.useRealTimers());
}

test.each([0, 50, 90 * DAY])("after(%d) calls back once, on time", (ms) => {
  fakeClock();
  const calls: number[] = [];
  system.after(ms, () => calls.push(system.now()));
  vi.advanceTimersByTime(200 * DAY);
  expect(calls).toEqual([1000 + ms]);
});

test.each([0, 40 * DAY])("a long wait can be cancelled after %d ms", (elapsed) => {
  fakeClock();
  const cancel = system.after(90 * DAY, () => {});
  vi.advanceTimersByTime(elapsed);
  expect(vi.getTimerCount()).toBe(1);
  cancel();
  expect(vi.getTimerCount()).toBe(0);
});

test("ids have the length asked for and draw on all 62 characters", () => {
  expect(system.randomId(0)).toBe("");
  const id = system.randomId(5000);
  expect(id).toMatch(/^[0-9A-Za-z]{5000}$/);
  expect(new Set(id).size).toBe(62);
  expect(system.randomId(16)).not.toBe(system.randomId(16));
});

test("the digest is SHA-256, and text counts as UTF-8", () => {
  expect(system.digest("abc")).toBe("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  expect(system.digest("größe")).toBe(system.digest(bytes("größe")));
});
