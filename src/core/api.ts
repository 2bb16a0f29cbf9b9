// What every entry point exports.

export { type CapabilityPolicy, READ_ONLY } from "./authority/policy.ts";
export type { Accounting, Cost, RequestAccounting, Usage } from "./contracts/accounting.ts";
export type { Notice } from "./contracts/notice.ts";
export { FencelineError, type Problem, type Result } from "./contracts/result.ts";
export type { Engine, Holding, LastWorkspace, WorkspaceInfo } from "./engine/engine.ts";
export type { WorkspaceOptions } from "./engine/workspaces.ts";
export type { ExportedFile } from "./history/digest.ts";
export type { Recording } from "./history/recording.ts";
export type { HistoryScope } from "./history/replay.ts";
export type { Preferences, Proposal } from "./journal/facts.ts";
export { formatRow } from "./log/render.ts";
export type { ModelChoice } from "./models/routes.ts";
export type { ModelCatalogEntry, ModelCatalogPage, ModelCatalogQuery } from "./ports/catalog.ts";
export type { Files } from "./ports/files.ts";
export type { Effort, Endpoint, Exchange, ModelRequest, Packet, Provider } from "./ports/provider.ts";
export type { Storage } from "./ports/storage.ts";
export type { ProposalPolicy, Settings, SettingsInput } from "./settings/settings.ts";
export type { LogRow, ProposalEvent, QuestionEvent, RunEvent, RunResult } from "./workers/events.ts";
export type { Allowances } from "./workspace/allowances.ts";
export type { ForkOptions } from "./workspace/fork.ts";
export type { Answers, PendingRequest } from "./workspace/requests.ts";
export type { Run, RunStart } from "./workspace/run.ts";
export type { Standing } from "./workspace/standing.ts";
export type { Capabilities, FamilySummary, LoopSummary, WorkerSummary } from "./workspace/summaries.ts";
export type { ProgramOptions, ResumeOptions, RunOptions } from "./workspace/terms.ts";
export type { UndoOptions, UndoReport } from "./workspace/undo.ts";
export type { Workspace } from "./workspace/workspace.ts";
