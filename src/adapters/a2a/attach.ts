import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Attachment, Candidate } from "../../core/ports/family.ts";
import { quote } from "../web/problems.ts";
import { HTTP_SCHEMES, readUrl } from "../web/request.ts";
import { type Agent, type Meeting, meetAgent } from "./agent.ts";
import { agentConnector } from "./connector.ts";
import type { AgentDefinition, AgentsOptions } from "./definition.ts";

/** The rest are on the card. */
const LISTED_SKILLS = 50;

const summaryOf = ({ card, scrub }: Agent): string => quote(scrub(card.description || card.name));

/** A card is a stranger's text, so each piece of it is kept to one short line. */
function documentOf(agent: Agent, name: string): string {
  const { address, card, scrub } = agent;
  const skills = card.skills
    .slice(0, LISTED_SKILLS)
    .map((skill) => `- ${quote(scrub(`${skill.name || skill.id}: ${skill.description}`))}`);
  const usage = [
    `SEND a task, in plain words, to ${address}. It answers at once, or works on it as a stream that KILL cancels.`,
    'To answer its question, SEND again with `[{"task":"ID"}]`. To carry on a conversation, use `[{"context":"ID"}]`.',
    `Both ids are in #status. READ ${address} for its whole card.`,
  ];
  const parts = [`# ${quote(scrub(name))}`, summaryOf(agent), skills.join("\n"), usage.join("\n")];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

export async function attachAgent(
  alias: string,
  definition: AgentDefinition,
  meeting: Meeting,
  options: AgentsOptions,
): Promise<Result<Attachment>> {
  const met = await meetAgent(`a2a://${alias}`, definition, meeting, options);
  if (!met.ok) return met;
  const agent = met.value;
  return ok({
    document: { summary: summaryOf(agent), text: documentOf(agent, definition.name ?? (agent.card.name || alias)) },
    connectors: [agentConnector(alias, agent)],
  });
}

export async function discoverAgent(
  source: string,
  isKnownHost: (host: string) => boolean,
  options: AgentsOptions,
): Promise<Result<Candidate<AgentDefinition>[]>> {
  const read = readUrl(source, HTTP_SCHEMES);
  if (!read.ok) return read;
  const { href, host, origin, pathname, search } = read.value;
  if (!isKnownHost(host)) {
    return fail(403, "unknown-host", `The user has not yet agreed to requests to ${host}.`, {
      recovery: `READ ${href} first, or add the agent directly.`,
    });
  }
  const definition = pathname.endsWith(".json") ? { url: origin, cardPath: pathname + search } : { url: href };
  const met = await meetAgent(host, definition, { trusted: false, signal: new AbortController().signal }, options);
  if (!met.ok) return met;
  const words = met.value.card.name.toLowerCase().match(/[a-z][a-z0-9]*/g);
  return ok([
    { alias: words?.slice(0, 3).join("-").slice(0, 32) ?? "agent", definition, summary: summaryOf(met.value) },
  ]);
}
