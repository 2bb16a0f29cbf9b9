import { FLOWS } from "../route.ts";
import { ContextPage } from "./context.tsx";
import { ConversationPage } from "./conversation.tsx";
import type { Page } from "./page.ts";
import { PolicyPage } from "./policy.tsx";
import { UndertakingsPage } from "./undertakings.tsx";
import { UsagePage } from "./usage.tsx";

/** A row gives a page its tab, its address and its number key. The first is the default. */
export const PAGES: [Page, ...Page[]] = [
  { id: "conversation", title: "Conversation", View: ConversationPage },
  { id: "context", title: "Context", View: ContextPage },
  { id: "usage", title: "Usage", View: UsagePage },
  { id: FLOWS, title: "Flows", View: UndertakingsPage, isOfWorkspace: true },
  { id: "policy", title: "Policy", View: PolicyPage },
];
