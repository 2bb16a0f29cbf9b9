import { refusal, unwrap } from "../contracts/result.ts";
import { decode } from "../text/encoding.ts";
import { pendingProposal } from "../workers/requests.ts";
import type { Worker } from "../workers/worker.ts";
import { liveTree } from "./requests.ts";

/** A file as a proposal would leave it. */
export interface ProposedFile {
  path: string;
  text: string;
}

const ADDS_OR_CHANGES_TEXT = /^--- (.*)\n\+\+\+ b\/.*\n(?!Not text)/;

/** A proposal is stored as a diff, so that is applied to the file as it is now. */
export async function proposedFile(top: Worker, id: string): Promise<ProposedFile> {
  const proposal = (await liveTree(top)).map(({ state }) => pendingProposal(state)).find((one) => one?.id === id);
  if (!proposal) throw refusal(404, "no-such-proposal", `The proposal ${id} is no longer waiting for a decision.`);
  const { diff = "", targets } = proposal;
  const [[path, other], [, source]] = [targets, ADDS_OR_CHANGES_TEXT.exec(diff) ?? []];
  const files = top.session.services.checkout?.root.files;
  if (!files || !source || path === undefined || other !== undefined)
    throw refusal(400, "cannot-amend", "Only a proposal to write one text file can be accepted with other text.");

  const changed = refusal(409, "edit-collision", `${path} has changed since this was proposed.`, "Reject it.");
  if (unwrap(await files.locate(path)).realPath !== path) throw changed;
  const before = source === "/dev/null" ? "" : decode(unwrap(await files.read(path)));
  const { applyPatch } = await import("diff");
  const text = applyPatch(before, diff, { autoConvertLineEndings: false });
  if (text === false) throw changed;
  return { path, text };
}
