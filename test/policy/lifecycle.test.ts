import { deflateSync, inflateSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { governed, newSigner, refusalOf } from "../support/policy.ts";
import { databaseFile, dropping, keyAt, restarted, restrict, sql, stage, twoEngines, WITH_NOTES } from "./stage.ts";

const [RECAP, NOTES] = [dropping("recap"), dropping("operator-notes")];

describe("a package", () => {
  test("rolls back to the one that it replaced, and revoking that brings neither back", async () => {
    const { activate, operator, shown } = await stage(undefined, { settings: WITH_NOTES });
    await activate(RECAP);
    await activate(NOTES);
    expect(await shown()).toEqual(["RECAP"]);
    expect((await operator.rollback("test")).generation).toBe(3);
    expect(await shown()).toEqual(["NOTES"]);
    await operator.revoke("test");
    expect(await shown()).toEqual(["NOTES", "RECAP"]);
    expect((await refusalOf(operator.rollback("test"))).code).toBe("activation/state-conflict");
  });

  test("on trial takes its own place in research workspaces only, until another engine revokes both", async () => {
    const setup = await twoEngines(undefined, { settings: { ...WITH_NOTES, impact: "research" } });
    const { activate, install, policy, operator, elsewhere, engine, shown } = setup;
    await activate(RECAP);
    await operator.try(await policy.plan((await install(NOTES)).digest, { class: "research" }));
    const production = await engine.workspace({ settings: { impact: "production" } });
    expect([await shown(), await shown(production)]).toEqual([["RECAP"], ["NOTES"]]);
    await elsewhere.revoke("test");
    expect(await shown()).toEqual(["NOTES", "RECAP"]);
  });

  test("whose author is no longer trusted refuses, until they are again", async () => {
    const [{ policy, operator, shown }, author] = [await stage(undefined, { settings: WITH_NOTES }), await newSigner()];
    await operator.trust(author.key);
    await policy.install(await policy.pack(RECAP, author, { name: "theirs" }));
    await operator.activate(await policy.plan("theirs"));
    await operator.revoke(author.key);
    expect(await shown()).toBe("package/signing-authority-untrusted");
    await operator.trust(author.key);
    expect(await shown()).toEqual(["NOTES"]);
  });

  test("of loose files works like any other, and not if one has changed or been added", async () => {
    const { policy, operator, signer, shown } = await stage(undefined, {
      settings: { ...WITH_NOTES, allowLooseSignedFiles: true },
    });
    const signatures = await policy.signLoose(RECAP, signer);
    for (const files of [NOTES, { ...RECAP, "b.json": NOTES["a.json"] }])
      expect((await refusalOf(policy.importLoose(files, signatures, { name: "a" }))).code).toBe(
        "activation/signature-invalid",
      );
    await operator.activate(await policy.plan((await policy.importLoose(RECAP, signatures, { name: "a" })).name));
    expect(await shown()).toEqual(["NOTES"]);
  });
});

describe("an operator", () => {
  test("who is revoked can sign nothing, and what they signed stops all work until it is seen to", async () => {
    const [{ policy, operator, signer, shown }, next] = [await stage(), await newSigner()];
    await operator.envelope({ maxTurns: 5 });
    await operator.enrol(next.key);
    await policy.operator(next).revoke(signer.key);
    expect((await refusalOf(operator.safeMode("reset"))).code).toBe("activation/operator-binding-missing");
    expect(await shown()).toBe("activation/operator-binding-missing");
    await policy.operator(next).envelope({ maxTurns: 5 });
    expect(await shown()).toEqual([]);
  });

  test("who is slow to sign holds up no run, and signs again if policy has moved", async () => {
    const { policy, operator, signer, run } = await stage();
    const statuses: number[] = [];
    async function sign(text: string) {
      if (statuses.push((await run()).status) === 1) await operator.envelope({ maxTurns: 9 });
      return signer.sign(text);
    }
    await policy.operator({ key: signer.key, sign }).envelope({ maxTurns: 5 });
    expect(statuses).toEqual([200, 200]);
  });
});

describe("stored policy", () => {
  const record = (position: number) => `records WHERE key = ${keyAt(position)}`;
  const unpackable = (position: number) => (file: string) =>
    sql(file, `UPDATE records SET body = x'ff' WHERE key = ${keyAt(position)}`);

  const rewriting = (table: string, where: string, from: string, to: string) => async (file: string) => {
    const [{ rows }] = await sql(file, `SELECT body FROM ${table} WHERE ${where}`);
    const body = deflateSync(inflateSync(rows[0].body).toString().replace(from, to));
    await sql(file, { sql: `UPDATE ${table} SET body = ? WHERE ${where}`, args: [body] });
  };

  /** Records 0 to 2 are the enrolment, a guard and an envelope. */
  async function damaged(harm: (file: string) => Promise<unknown>) {
    const storage = databaseFile();
    const { operator, activate, engine, signer } = await governed({ storage });
    await operator.guard(restrict("command-execution"));
    await operator.envelope({ maxTurns: 5 });
    await activate(RECAP);
    await engine.close();
    await harm(storage);
    return () => restarted(storage, signer);
  }

  const swap = (file: string) =>
    sql(
      file,
      `UPDATE records SET key = -1 WHERE key = ${keyAt(1)}`,
      `UPDATE records SET key = key - 1 WHERE key = ${keyAt(2)}`,
      `UPDATE records SET key = ${keyAt(2)} WHERE key = -1`,
    );

  test.each([
    ["changed", rewriting("records", `key = ${keyAt(1)}`, '"grant-set":[]', '"grant-set":["runtime:sh"]')],
    ["reordered", swap],
    ["deleted", (file: string) => sql(file, `DELETE FROM ${record(1)}`)],
    ["made unreadable", unpackable(2)],
  ])("with a record %s stops all work, and only its operator gets it out", async (_, harm) => {
    const restart = await damaged(harm);
    const { operator, policy, shown } = await restart();
    expect(await shown()).toBe("policy/damaged");
    expect((await refusalOf(operator.envelope({ maxTurns: 9 }))).code).toBe("policy/damaged");
    const stranger = policy.operator(await newSigner());
    expect((await refusalOf(stranger.safeMode("reset"))).code).toBe("activation/operator-binding-missing");
    await operator.safeMode("enter");
    expect(await shown()).toEqual(["NOTES", "RECAP"]);
    expect((await refusalOf(operator.safeMode("exit"))).code).toBe("policy/damaged");
    await operator.safeMode("reset");
    await operator.guard(restrict("model-selection"));
    expect(await (await restart()).shown()).toBe("guard/denied");
  });

  test("with the enrolment itself unreadable can be started again", async () => {
    const restart = await damaged(unpackable(0));
    const { operator, shown } = await restart();
    expect(await shown()).toBe("policy/damaged");
    await operator.safeMode("reset");
    expect(await (await restart()).shown()).toEqual(["NOTES", "RECAP"]);
  });

  test.each([
    ["changed", rewriting("blobs", "key LIKE 'policy:%'", "recap", "other")],
    ["deleted", (file: string) => sql(file, "DELETE FROM blobs")],
    ["made unreadable", (file: string) => sql(file, "UPDATE blobs SET body = x'ff'")],
  ])("with a package %s refuses its hooks, until safe mode or a new install", async (_, harm) => {
    const { operator, policy, signer, shown } = await (await damaged(harm))();
    expect(await shown()).toBe("package/digest-mismatch");
    await operator.safeMode("enter");
    expect(await shown()).toEqual(["NOTES", "RECAP"]);
    await operator.safeMode("exit");
    await policy.install(await policy.pack(RECAP, signer, { name: "test" }));
    expect(await shown()).toEqual(["NOTES"]);
  });

  test("that loses its end stays in force in a running engine, which adds nothing to it", async () => {
    const { storage, operator, shown } = await twoEngines();
    await operator.guard(restrict("model-selection"));
    await sql(storage, `DELETE FROM ${record(1)}`);
    expect(await shown()).toBe("guard/denied");
    expect((await refusalOf(operator.envelope({ maxTurns: 1 }))).code).toBe("policy/damaged");
  });
});
