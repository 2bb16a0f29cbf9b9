import type { WorkspaceInfo } from "../../../../core/api.ts";

export const folderOf = ({ root }: WorkspaceInfo): string => root?.split(/[\\/]/).findLast(Boolean) ?? "No files";

/** The name of a caller's default workspace is a hash. */
export const labelOf = (name: string): string => (name.startsWith("default-") ? "Default" : name);

export const latestFirst = (workspaces: WorkspaceInfo[]): WorkspaceInfo[] =>
  workspaces.toSorted((a, b) => Math.max(b.usedAt, b.createdAt) - Math.max(a.usedAt, a.createdAt));
