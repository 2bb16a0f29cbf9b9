import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isUnder, nameOf, readFolder } from "../../src/adapters/cli/commands/policy/folder.ts";
import { termOf } from "../../src/adapters/cli/commands/policy/values.ts";
import { user } from "../support/cli.ts";
import { scratch, writeTree } from "../support/scratch.ts";
import { children, operatorIn, PASSPHRASE, SIGNING } from "./cli-support.ts";

test("two commands lead from a folder to an active policy, and the key stays sealed", async () => {
  const { home, fenceline } = user(scratch({ "My Rules/a.json": `\uFEFF${children(3)}\r\n` }));
  const [file, env] = [join(home, ".config/fenceline/operator.key"), SIGNING];
  const refused = await Promise.all(
    ["", undefined].map((given) => fenceline(["policy", "init"], { env: { FENCELINE_OPERATOR_PASSPHRASE: given } })),
  );
  expect(refused).toMatchObject([
    { code: 1, stderr: expect.stringContaining("The passphrase is empty.") },
    { code: 1, stderr: expect.stringContaining("set FENCELINE_OPERATOR_PASSPHRASE") },
  ]);
  expect(JSON.parse((await fenceline(["policy", "init", "--json"], { env })).stdout)).toMatchObject({
    file,
    created: true,
    operator: true,
  });
  const sealed = readFileSync(file, "utf8");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(JSON.parse(sealed).cost).toBe(17);
  expect(sealed, "the start of any Ed25519 key in PKCS #8").not.toContain("302e020100300506032b6570");

  const { code, stdout } = await fenceline(["policy", "activate", "My Rules"], { env });
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /Class +production.*shape-fanout \(narrow\): a.json, table, required.*Corpus +passed.*revoke my-rules/s,
  );
  expect(stdout).toContain("my-rules is active as generation 1.");
});

test("a key is never overwritten, opens only with its passphrase, and signs only once it is trusted", async () => {
  const { home, attempt, must, json, signer } = await operatorIn({ "rules/a.json": children(3) });
  const file = join(home, ".config/fenceline/operator.key");
  const before = readFileSync(file, "utf8");
  const decomposed = { FENCELINE_OPERATOR_PASSPHRASE: PASSPHRASE.normalize("NFD") };
  expect(await json("init", decomposed)).toMatchObject({ key: signer.key, created: false, operator: true });
  expect((await attempt("init", { FENCELINE_OPERATOR_PASSPHRASE: "wrong" })).stderr).toContain("does not open");
  expect(readFileSync(file, "utf8")).toBe(before);

  const other = await operatorIn();
  const theirs = `--key ${join(other.home, ".config/fenceline/operator.key")}`;
  expect(await json(`init ${theirs}`)).toMatchObject({ operator: false });
  await must(`pack rules ${theirs}`);
  expect((await attempt("install rules.package")).stderr).toContain(
    "[package/signing-authority-untrusted at package-install",
  );
  await must(`trust ${other.signer.key}`);
  expect((await attempt(`activate rules.package ${theirs}`)).stderr).toContain(
    "[activation/operator-binding-missing at live-operator]",
  );
  await must(`trust --operator ${other.signer.key}`);
  await must(`activate rules.package ${theirs}`);
});

test("pack, install, plan and activate one by one; a stale plan is refused; rollback and revoke", async () => {
  const requests = JSON.stringify({ envelope: { maxTurns: 40 } });
  const { root, attempt, must, json, operator, policy } = await operatorIn({
    "rules/a.json": children(3),
    "rules/policy.json": requests,
  });
  const { digest, file } = await json("pack rules");
  expect(file).toBe("rules.package");
  expect(await json("install rules.package", {})).toMatchObject({ name: "rules", digest });
  const choices = "--class test --advisory a.json --priority a.json=7";
  const stale = await json(`plan rules ${choices}`, {});
  expect(stale).toMatchObject({ "operational/class": "test", producers: [{ mode: "advisory", priority: 7 }] });

  await operator.attention({});
  const refused = await attempt(`activate rules ${choices} --plan ${stale["plan/digest"]} --json`);
  expect(JSON.parse(refused.stdout).problem).toMatchObject({
    code: "activation/plan-stale",
    boundary: "package-activation",
  });
  const fresh = await policy.plan(digest);
  const active = await json(`activate ${digest} --plan ${fresh["plan/digest"]} --expires 2099-01-31T18:00+01:00`);
  expect(active).toMatchObject({ generation: 1, expiresAt: Date.parse("2099-01-31T17:00Z") });

  writeTree(root, { "rules/policy.json": JSON.stringify({ envelope: { maxTurns: 90, maxDepth: 2 } }) });
  const second = await must("activate rules");
  expect(second).toMatch(/Wider limits +maxTurns: 40 → 90\nNarrower limits +maxDepth: no limit → 2\n/);
  expect(second).toContain(`rollback rules restores ${digest}`);
  await must("rollback rules");
  expect((await policy.plan("rules")).replaces).toBe(digest);
  await must("revoke rules --reason done");
  expect((await policy.plan("rules")).replaces).toBeUndefined();
});

test("envelope set keeps the limits, scope and expiry that it is not given", async () => {
  const { must, json, attempt } = await operatorIn();
  const first = await json("envelope set maxTurns=40 maxCostUsd=2 --class production,critical --expires 7d");
  expect(await json("envelope set maxDepth=1 --drop maxTurns")).toEqual({
    ...first,
    ref: expect.any(String),
    terms: { ...first.terms, limits: { maxCostUsd: "2", maxDepth: 1 } },
  });
  expect(await must("envelope set --class all --expires never")).toMatch(/^envelope:default is in force: \S+ \S+\.\n$/);
  expect((await json("envelope set maxTurns=5 --name other")).terms.limits).toEqual({ maxTurns: 5 });
  await must("envelope revoke");
  expect((await attempt("envelope set")).stderr).toContain("would bind nothing");
});

test("guards, derived sets and attention are set from flags, and revoked", async () => {
  const { json, must, policy } = await operatorIn();
  const [, , , , attention] = await Promise.all(
    [
      "guard set on-site --at model-selection --allow location:local,provider:ollama",
      "guard set small --max-files 5 --max-effects 20",
      "guard set careful --raise critical",
      "derive set reader access:observe",
      "attention set --max 10 --per 2h --hours fri-mon,wed,9:00-18:00 --zone Europe/Warsaw --away 2099-01-01T00:00Z/2099-01-02T00:00Z",
    ].map((line) => json(line)),
  );
  expect(attention.terms).toMatchObject({
    "prompts/max": 10,
    "window/seconds": 7200,
    "time-zone": "Europe/Warsaw",
    availability: [{ days: ["fri", "sat", "sun", "mon", "wed"], from: "09:00", to: "18:00" }],
    overrides: [{ from: "2099-01-01T00:00:00.000Z", available: false }],
  });
  await Promise.all(["guard revoke careful", "derive revoke ~reader", "attention revoke"].map((line) => must(line)));
  const { guards, derived, budgets } = await policy.inspect();
  const inForce = [...guards, ...derived, ...budgets].filter((one) => one.inForce);
  expect(Object.fromEntries(inForce.map(({ name, terms }) => [name, terms]))).toMatchObject({
    "guard:on-site": { anchor: "model-selection", only: ["location:local", "provider:ollama"] },
    "guard:small": { budget: { files: 5, count: 20 } },
  });
  expect(inForce).toHaveLength(2);
});

test("a wrong command line names its fault, and signs nothing", async () => {
  const { attempt, policy } = await operatorIn({
    "rules/a.json": children(3),
    "bad/a.json": Buffer.from(`\uFEFF${children(3)}`, "utf16le"),
  });
  const cases = [
    ["envelope set model=x", 2, "It takes maxTurns,"],
    ["envelope set maxDepth=99", 1, "[limit/out-of-range at envelope]"],
    ["guard set g --allow access:observe --at nowhere", 1, "[guard/anchor-unknown at guard"],
    ["guard set g --raise critical --max-files 1", 2, "A guard does one thing."],
    ["attention set --zone Mars/Base", 1, "IANA time zone"],
    ["activate bad", 1, "a.json is not UTF-8. Save it as UTF-8."],
    ["activate rules/a.json", 2, "is a table, not a package."],
    ["activate ./absent", 1, "There is no folder or file ./absent."],
    ["activate rules --advisory b.json", 1, "rules has no producer in b.json."],
    ["safe-mode of", 2, "It takes on, off, reset."],
    ["try rules", 2, "A trial needs a command"],
  ] as const;
  expect(await Promise.all(cases.map(([line]) => attempt(line)))).toMatchObject(
    cases.map(([, code, said]) => ({ code, stderr: expect.stringContaining(said) })),
  );
  expect((await policy.inspect())["operator-policy"]).toBe("absent");
});

test("loose files are imported only when that is on, from under a root, and as they were signed", async () => {
  const { root, attempt, must } = await operatorIn({ "in/rules/a.json": children(3) });
  await must("pack --loose in/rules");
  expect(readdirSync(join(root, "in/rules")).sort()).toEqual(["a.json", "a.json.sig"]);
  const on = (roots: string) =>
    `install --loose in/rules --set allowLooseSignedFiles=true --set looseRoots=${join(root, roots)}`;
  for (const line of [`install --loose in/rules --set looseRoots=${root}`, on("elsewhere")])
    expect((await attempt(line)).stderr).toContain("[package/loose-import-disabled at package-install]");
  expect(await must(on("in"))).toContain("Installed rules.");
  writeTree(root, { "in/rules/a.json": children(30) });
  expect((await attempt(on("in"))).stderr).toContain("a.json is not signed, or has changed since.");
});

test.each([
  ["in", true],
  ["in/rules", true],
  ["in/..rules", true],
  ["in/link", false],
  ["in/inner-link", false],
  ["in/rules/../rules", false],
  ["in/../out", false],
  ["inside", false],
  ["in/absent", false],
])("whether %s is under the root `in`", (path, expected) => {
  const top = scratch({ "in/rules/a": "", "in/..rules/a": "", "out/a": "", "inside/a": "" });
  symlinkSync(join(top, "out"), join(top, "in/link"));
  symlinkSync(join(top, "in/rules"), join(top, "in/inner-link"));
  expect(isUnder([join(top, "in")], `${top}/${path}`)).toBe(expected);
});

test("a folder is read without what is hidden, installed or written for people", () => {
  const folder = scratch({ "a.json": "", "sub/b.js": "", ".git/c.json": "", "node_modules/d.json": "", "big.md": "" });
  truncateSync(join(folder, "big.md"), 2 ** 32);
  expect(Object.keys(readFolder(folder)).sort()).toEqual(["a.json", "sub/b.js"]);
});

const many = (count: number, make: (path: string) => void) => (folder: string) => {
  for (let index = 0; index < count; index++) make(join(folder, `${index}.json`));
};

test.each([
  ["a link to a file", (folder) => symlinkSync("a.json", join(folder, "b.json")), "is a link"],
  ["a link to a folder", (folder) => symlinkSync(".", join(folder, "loop")), "is a link"],
  ["a file too large to read", (folder) => truncateSync(join(folder, "a.json"), 2 ** 32), "past packageBytes"],
  ["too many files", many(64, (path) => writeFileSync(path, "")), "past packageFiles"],
  ["too many folders", many(1024, mkdirSync), "past packageFiles"],
])("a folder with %s is refused", (_, spoil, said) => {
  const folder = scratch({ "a.json": "{}" });
  spoil(folder);
  expect(() => readFolder(folder)).toThrow(said);
});

test.each([
  ["/x/My Rules (v2)/", "my-rules-v2"],
  ["/x/.Règles_1.2", "regles_1.2"],
  [`/x/${"a".repeat(63)} b`, "a".repeat(63)],
  ["/x/规则", expect.stringMatching(/^policy-[0-9a-f]{8}$/)],
])("the folder %s is the package %s", (folder, name) => expect(nameOf(folder)).toEqual(name));

test.each(["7", "7 days", "2030-02-30T00:00Z", "2030-01-31T18:00", "01/02/2030"])(
  "--expires %s is refused",
  (expires) => expect(() => termOf({ expires })).toThrow("neither a span nor a time"),
);
