// What every entry point exports.

export type { Authority } from "./authority/policy.ts";
export { type CapabilityPolicy, READ_ONLY } from "./authority/policy.ts";
export type { Accounting, Cost, RequestAccounting, Usage } from "./contracts/accounting.ts";
export type { Impact } from "./contracts/impact.ts";
export type { Notice } from "./contracts/notice.ts";
export type { Failure } from "./contracts/result.ts";
export { FencelineError, type Problem, type Result } from "./contracts/result.ts";
export type { Contribution } from "./decisions/compose.ts";
export type { Purpose } from "./decisions/governor.ts";
export type { FieldType, Hook, HookClass } from "./decisions/hooks.ts";
export type {
  Candidate as OfferCandidate,
  Fields as OfferFields,
  Offer,
  Provenance as OfferProvenance,
  Question as OfferQuestion,
} from "./decisions/offer.ts";
export type { Limits as FanOutLimits, Outcome } from "./decisions/outcomes.ts";
export type { Producer } from "./decisions/producers.ts";
export type { Deciding as RefusalSource, Refusal, RefusalCode } from "./decisions/refusals.ts";
export type { WorkspaceFilter } from "./engine/directory.ts";
export type { Engine, Holding, LastWorkspace, WorkspaceInfo } from "./engine/engine.ts";
export type { WorkspaceOptions } from "./engine/workspaces.ts";
export type { Received as PeerAnswer } from "./federation/answering.ts";
export type { Federation } from "./federation/federation.ts";
export type { Publication } from "./federation/publication.ts";
export type { Occupy } from "./federation/visits.ts";
export type { FlowDefinition } from "./flows/definition.ts";
export type { FlowDetails, ProductRecord } from "./flows/registers.ts";
export type { Verb, VerbInput } from "./functionality/definitions.ts";
export type { ExportedFile } from "./history/digest.ts";
export type { RecordedReply, Recording } from "./history/recording.ts";
export type { HistoryScope } from "./history/replay.ts";
export type { SentRow, TurnSummary, TurnView } from "./history/turns.ts";
export type { Decision, Emission, Ending, Preferences, Proposal } from "./journal/facts.ts";
export type { Draft as RowDraft, Row } from "./journal/rows.ts";
export { formatRow } from "./log/render.ts";
export type { ModelChoice } from "./models/routes.ts";
export type { AttentionGroup, AttentionUsage, AttentionUse } from "./policy/attention/admit.ts";
export type { DerivedTerms } from "./policy/declarations/derived.ts";
export type { EnvelopeLimits } from "./policy/declarations/envelope.ts";
export type { GuardTerms } from "./policy/declarations/guards.ts";
export type { DomainName, Narrowing } from "./policy/declarations/registry.ts";
export type { EnvelopeOptions, Term } from "./policy/drafts.ts";
export type { Report as ConformanceReport } from "./policy/facts.ts";
export type {
  AttentionEntry,
  DamageEntry,
  DecisionEntry,
  DeclarationEntry,
  DefaultsEntry,
  Detail as EntryDetail,
  Entry as PolicyEntry,
  FixedLimitEntry,
  GenerationEntry,
  HookEntry,
  KeyEntry,
  Lifecycle,
  NoticeEntry,
  PackageEntry,
  ProducerEntry,
  RefusalCodeEntry,
  RefusalEntry,
  SafeModeEntry,
  Section,
  SectionEntry,
  SettingEntry,
  SettingLayer,
  SettingSource,
  Signing,
  Source as PolicySource,
  TransitionEntry,
  Verdict as DecisionVerdict,
} from "./policy/inspection/entries.ts";
export type { Fact as ExplanationFact } from "./policy/inspection/facts.ts";
export type { Explanation, Inspection, SectionRow, SectionRows, Simulation } from "./policy/inspection/index.ts";
export type { Activated, Operator } from "./policy/operator.ts";
export type { Container as PackageContainer } from "./policy/packages/manifest.ts";
export type { ActivationPlan, PlanOptions } from "./policy/packages/plan.ts";
export type { Installed, LooseSignatures, Policy, PolicyFiles } from "./policy/policy.ts";
export type { Challenge, Signer } from "./policy/signed.ts";
export type { Standing as PolicyStanding, TransitionState } from "./policy/state.ts";
export type {
  ModelCatalogEntry,
  ModelCatalogPage,
  ModelCatalogQuery,
  ModelReadiness,
  ReadinessCause,
} from "./ports/catalog.ts";
export type { Effect, Interaction, Resolution } from "./ports/executor.ts";
export type { Files, FileWrite, Place } from "./ports/files.ts";
export type {
  Effort,
  Endpoint,
  Exchange,
  ModelLimits,
  ModelRequest,
  Packet,
  Part as PacketPart,
  Prices,
  Provider,
  ProviderFailure,
  Reply,
} from "./ports/provider.ts";
export type { Bounds as ProducerBounds } from "./ports/sandbox.ts";
export type { Append, Batch, Lease, Storage } from "./ports/storage.ts";
export type { Binding as RegistryBinding } from "./registries/entry.ts";
export type { Bid } from "./rooms/answers.ts";
export type { RoomDefinition } from "./rooms/definition.ts";
export type { Joined as PeerTerms } from "./rooms/peers.ts";
export type {
  Award,
  BidMade,
  Floor,
  Opened as RoomOpened,
  PeerJoined,
  RoomDetails,
  RoomEntry,
  Ruling,
  Turn as RoomTurn,
  Uttered,
} from "./rooms/record.ts";
export type { Axis } from "./settings/limits.ts";
export type {
  LimitClass,
  Merge,
  ModelSpec,
  ProposalPolicy,
  SettingName,
  Settings,
  SettingsInput,
} from "./settings/settings.ts";
export type { WorkspaceSettingsInput } from "./settings/workspace.ts";
export type { Charge, Limits as UndertakingLimits } from "./undertakings/budget.ts";
export type {
  Ending as UndertakingEnding,
  Terms as UndertakingTerms,
  Undertaking,
  UndertakingFact,
} from "./undertakings/record.ts";
export type { UndertakingEvent, UndertakingOptions, UndertakingResult, UndertakingRun } from "./undertakings/run.ts";
export type { EntryEvent } from "./undertakings/stage.ts";
export type { LogRow, ProposalEvent, QuestionEvent, RunEvent, RunResult, WorkerEvent } from "./workers/events.ts";
export type { Allowances } from "./workspace/allowances.ts";
export type { ForkOptions } from "./workspace/fork.ts";
export type { CommandProgress, Progress } from "./workspace/progress.ts";
export type { ProposedFile } from "./workspace/proposed.ts";
export type { Answers, PendingRequest } from "./workspace/requests.ts";
export type { Run, RunStart } from "./workspace/run.ts";
export type { Standing } from "./workspace/standing.ts";
export type { Capabilities, FamilySummary, LoopSummary, WorkerSummary } from "./workspace/summaries.ts";
export type { ProgramOptions, ResumeOptions, RunOptions } from "./workspace/terms.ts";
export type { UndoOptions, UndoReport } from "./workspace/undo.ts";
export type { Workspace } from "./workspace/workspace.ts";
