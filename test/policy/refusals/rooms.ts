import { setTimeout as sleep } from "node:timers/promises";
import { bidders, cast, roomOf, TRIO } from "../../rooms/cast.ts";
import { rule, table } from "../../support/policy.ts";

const dropping =
  (hook: string, room = TRIO) =>
  async () => {
    const { activate, hold } = await cast();
    await activate({ "a.json": table(hook, rule({ kind: "drop-candidate" })) });
    return (await hold(room)).problem;
  };

export default {
  "room/no-quorum": dropping("admit-participant"),
  "room/no-bid": dropping("weigh-bid", bidders("a", "b")),
  "room/no-peers": async () =>
    (await (await cast()).among(undefined).hold(roomOf([{ role: "implementer", node: "far" }, "chair"]))).problem,
  "room/expired": async () => (await (await cast(() => sleep(5))).hold({ ...TRIO, "expires-after-ms": 1 })).problem,
};
