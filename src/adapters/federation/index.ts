import type { Signer } from "../../core/api.ts";
import { fail, ok, refusal } from "../../core/contracts/result.ts";
import type { FederationPort } from "../../core/ports/federation.ts";
import { encode } from "../../core/text/encoding.ts";
import { httpClient, readText } from "../net/client.ts";
import type { Fetch } from "../net/fetch.ts";
import { codeOf } from "../system/errors.ts";

/** A function is called when the key is first needed. */
export type NodeKey = Signer | (() => Promise<Signer>);

export interface FederationOptions {
  nodeKey?: NodeKey;
  fetch: Fetch;
  /** The SHA-256 of the running code, in hex. `manifest` is the package's own. */
  digestBuild(manifest: object): Promise<string>;
}

function checkKey(nodeKey: NodeKey | undefined): void {
  if (nodeKey === undefined || typeof nodeKey === "function" || typeof nodeKey?.sign === "function") return;
  throw refusal(400, "bad-option", "`nodeKey` is not a signer.", "Make one with `signerOf(await generateKeys())`.");
}

export function federationPort({ nodeKey, fetch, digestBuild }: FederationOptions): FederationPort {
  checkKey(nodeKey);
  const send = httpClient(fetch);
  return {
    signer: async () => (typeof nodeKey === "function" ? nodeKey() : nodeKey),
    async build() {
      const { default: manifest } = await import("../../../package.json", { with: { type: "json" } });
      return {
        implementation: `${manifest.name}@${manifest.version}`,
        digest: `sha256:${await digestBuild(manifest)}`,
      };
    },
    async post(url, body, limit, signal) {
      try {
        const headers = { "content-type": "application/json" };
        const response = await send({ url, headers, body: [new Uint8Array(encode(body))], signal });
        return ok({ status: response.status, text: await readText(response, limit) });
      } catch (error) {
        const code = codeOf(error) || codeOf(error instanceof Error ? error.cause : undefined);
        return fail(503, "no-answer", `the connection failed${code && ` (${code})`}`);
      }
    },
  };
}
