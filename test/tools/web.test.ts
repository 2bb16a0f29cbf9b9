import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { ProposalEvent } from "fenceline";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { answer, converse, foundPaths, op, outcomes, project } from "../support/harness.ts";
import { checkout, scratch } from "../support/scratch.ts";

const LOCAL = { settings: { allowPrivateNetwork: true } };

async function site(handler?: RequestListener) {
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    let body = "";
    for await (const chunk of request) body += chunk;
    requests.push(`${request.method} ${request.url} ${body}`.trim());
    if (handler) return handler(request, response);
    response.writeHead(request.url === "/gone" ? 404 : 200, { "content-type": "text/html" });
    response.end(`<h1>Title</h1><p>about ${request.url} in ${request.headers["accept-language"]}</p>`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { server, host, url: `http://${host}`, requests };
}

test("a remote write does not overtake the command above it", async () => {
  const { url, requests } = await site();
  const script = [op("sh", "sleep 60") + op(`SEND (${url}/deploy)`, "now") + op("KILL (sh:///1/2/2)")];
  const settings = { ...LOCAL.settings, settleMs: 10 };
  const { turn } = await converse({}, (_, index) => script[index] ?? answer(), { settings });
  expect([outcomes(turn(2)), requests]).toEqual([["sh 200", "SEND 425", "KILL 200"], []]);
});

test("by default a private address is refused, and nothing is sent", async () => {
  const { url, requests } = await site();
  const rows = await (await project({})).workspace.do(
    op(`READ (${url}/)`) + op(`SEND (${url}/)`, "x") + op(`COPY (${url}/) (a.md)`),
  );
  expect([outcomes(rows), requests]).toEqual([["READ 403", "SEND 403", "COPY 403"], []]);
});

test("a page is Markdown with other channels, is fetched once for its parts, and can be searched and copied", async () => {
  const { url, requests } = await site();
  const { workspace, read } = await project({}, LOCAL);
  const page = `${url}/a//b?q=./1`;
  const [whole, html, matched, listed, , gone] = await workspace.do(
    [
      `READ (${page}) [{"headers":{"Accept-Language":"fr"}}]`,
      `READ (${page}#html)`,
      `FIND (${page}) /about/`,
      `FIND (${url}/**) Title`,
      `COPY (${page}) (a.md)`,
      `READ (${url}/gone)`,
    ]
      .map((heading) => op(heading))
      .join(""),
  );
  expect(whole.body?.text).toMatch(/^# Title\n+about .* in fr$/);
  expect(Object.keys(whole.facts?.channels ?? {})).toEqual(["html", "header"]);
  expect([html.body?.text.slice(0, 4), matched.facts?.matched, foundPaths(listed)]).toEqual(["<h1>", 1, [page]]);
  expect([read("a.md").slice(0, 7), gone.status]).toEqual(["# Title", 404]);
  expect(requests).toEqual(["GET /a//b?q=./1", "GET /gone"]);
});

test("a page that has been written to is fetched again", async () => {
  const { url, requests } = await site();
  const { workspace } = await project({}, LOCAL);
  await workspace.do(op(`READ (${url}/a)`) + op(`EDIT (${url}/a)`, "new") + op(`COPY (${url}/a) (a.md)`));
  expect(requests).toEqual(["GET /a", "PUT /a new", "GET /a"]);
});

test("the web trait can be denied", async () => {
  const { url, requests } = await site();
  const { one } = await project(
    {},
    { settings: { allowPrivateNetwork: true, capabilities: { deny: [{ traits: ["web"] }] } } },
  );
  expect([(await one(`READ (${url}/)`)).problem?.layer, requests]).toEqual(["service", []]);
});

test.each([{ deny: [{ scheme: "http" }] }, { only: [{ scheme: "https" }] }])(
  "%j refuses http",
  async (capabilities) => {
    const { url, requests } = await site();
    const { workspace } = await project({}, { settings: { ...LOCAL.settings, capabilities } });
    const rows = await workspace.do(op(`READ (${url}/)`) + op(`SEND (${url}/)`, "x"));
    expect([outcomes(rows), requests]).toEqual([["READ 403", "SEND 403"], []]);
  },
);

test("credentials in a URL are refused, and are in no row", async () => {
  const { host, requests } = await site();
  const rows = await (await project({}, LOCAL)).workspace.do(op(`READ (http://ann:hunter2@${host}/)`));
  expect([outcomes(rows), requests]).toEqual([["READ 400"], []]);
  expect(JSON.stringify(rows)).not.toContain("hunter2");
});

test("rejecting one host leaves the next of the same step to be asked about", async () => {
  const [refused, agreed] = [await site(), await site()];
  const onProposal = (proposal: ProposalEvent) =>
    proposal.host === refused.host ? proposal.reject() : proposal.accept();
  const script = [op(`BARE (${refused.url}/)`, "Why?") + op(`BARE (${agreed.url}/)`, "Why?"), "So.", answer()];
  const { turn } = await converse({}, script, { ...LOCAL, run: { proposals: "review", onProposal } });
  expect(outcomes(turn(2))).toEqual(["BARE 400", "BARE 200"]);
});

test("a paused COPY carries on when its host has been agreed to elsewhere", async () => {
  const { url } = await site();
  const { workspace, engine, root, read } = await converse(
    {},
    [op(`COPY (${url}/) (a.md)`), op(`READ (${url}/)`), answer(), answer()],
    { ...LOCAL, run: { proposals: "review" } },
  );
  const onProposal = (proposal: ProposalEvent) => proposal.accept();
  await (await engine.workspace({ root })).run("Read it.", { onProposal }).result;
  await workspace.resume({ onProposal }).result;
  expect(read("a.md")).toContain("Title");
});

test("the first read from a host is proposed, and every remote write is", async () => {
  const [known, listed, refused] = [await site(), await site(), await site()];
  const proposed: string[] = [];
  const onProposal = (proposal: ProposalEvent) => {
    proposed.push(`${proposal.op} ${proposal.host ?? proposal.command ?? proposal.targets}`.split("\n")[0]);
    return proposal.host === refused.host || proposal.op === "KILL" ? proposal.reject() : proposal.accept();
  };
  const reads = [
    `COPY (${known.url}/1) (a.md)`,
    `READ (${known.url}/2)`,
    `READ (${listed.url}/)`,
    `READ (${refused.url}/?secret)`,
  ].map((heading) => op(heading));
  const writes =
    op(`SEND (${known.url}/p)`, "posted") + op(`EDIT (${known.url}/p)`, "put") + op(`KILL (${known.url}/p)`);
  const { turn, workspace } = await converse({}, [reads.join("") + writes, answer()], {
    settings: { allowPrivateNetwork: true, webHosts: [listed.host] },
    run: { proposals: "review", onProposal },
  });
  expect(outcomes(turn(2))).toEqual([
    "COPY 201",
    "READ 200",
    "READ 200",
    "READ 400",
    "SEND 200",
    "EDIT 200",
    "KILL 400",
  ]);
  expect(proposed).toEqual([
    `READ ${known.host}`,
    "COPY a.md",
    `READ ${refused.host}`,
    `SEND POST ${known.url}/p`,
    `EDIT PUT ${known.url}/p`,
    `KILL DELETE ${known.url}/p`,
  ]);
  expect([known.requests, refused.requests]).toEqual([["GET /1", "GET /2", "POST /p posted", "PUT /p put"], []]);
  expect((await workspace.allowances.list()).hosts).toEqual([known.host]);
});

test("a host that another process revokes is asked about again at once", async () => {
  const { url, host, requests } = await site();
  const shared = { root: checkout(), storage: `${scratch()}/agent.db` };
  const other = await project({}, shared);
  const revoking = () => other.workspace.allowances.revoke(host).then(() => op(`READ (${url}/2)`));
  const onProposal = (proposal: ProposalEvent) => (requests.length === 0 ? proposal.accept() : proposal.reject());
  const run = { proposals: "review", onProposal } as const;
  await converse({}, [op(`READ (${url}/1)`), revoking, answer()], { ...LOCAL, ...shared, run });
  expect(requests).toEqual(["GET /1"]);
});

test("an event stream stays open, and KILL closes it without a DELETE", async () => {
  const { url, requests } = await site((_, response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).write("data: tick\n\n"),
  );
  const script = [
    op(`READ (${url}/feed)`) + op("WAIT <0.003>"),
    op(`READ (${url}/feed)`) + op(`KILL (${url}/feed)`),
    answer(),
  ];
  const { turn, result } = await converse({}, script, LOCAL);
  expect([outcomes(turn(2)), outcomes(turn(3)), result.status]).toEqual([
    ["READ 102", "WAIT 202"],
    ["READ 200", "KILL 200"],
    200,
  ]);
  expect([turn(3)[0].body?.text, requests]).toEqual([expect.stringContaining("tick"), ["GET /feed"]]);
});

test("SEND posts to an address whose event stream is open", async () => {
  const { url, requests } = await site(({ method }, response) =>
    method === "GET"
      ? response.writeHead(200, { "content-type": "text/event-stream" }).write("data: tick\n\n")
      : response.end(),
  );
  const script = [
    op(`READ (${url}/feed)`),
    op(`SEND (${url}/feed)`, "hello") + op(`KILL (${url}/feed)`),
    answer(),
    answer(),
  ];
  await converse({}, script, LOCAL);
  expect(requests).toEqual(["GET /feed", "POST /feed hello"]);
});

test("a socket that SEND opens is the one that later operations reach", async () => {
  const { server, host } = await site();
  const frames: string[] = [];
  let connections = 0;
  new WebSocketServer({ server }).on("connection", (socket) => {
    connections++;
    socket.on("message", (frame) => frames.push(String(frame)) && socket.send(`got ${frame}`));
  });
  const at = `(ws://${host}/chat)`;
  const echoed = () => vi.waitUntil(() => frames.length === 2).then(() => op("WAIT <0.002>"));
  const script = [
    op(`SEND ${at}`, "one") + op(`EDIT ${at}`, "two"),
    echoed,
    op(`READ ${at}`) + op(`KILL ${at}`),
    answer(),
  ];
  const { turn } = await converse({}, script, LOCAL);
  expect([outcomes(turn(2)), outcomes(turn(4))]).toEqual([
    ["SEND 102", "EDIT 200"],
    ["READ 200", "KILL 200"],
  ]);
  expect([connections, turn(4)[0].body?.text]).toEqual([1, "got one\ngot two"]);
});
