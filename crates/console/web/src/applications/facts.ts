import type { Application, AppName, AppSource, Initiator, Revisions } from "../api/argo";

export function addressOf({ namespace, name }: AppName): string {
  return `/applications/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
}

export function healthOf({ status }: Application): string {
  return status?.health?.status ?? "Unknown";
}

export function syncOf({ status }: Application): string {
  return status?.sync?.status ?? "Unknown";
}

export function sourcesOf({ spec }: Application): AppSource[] {
  return spec.sources?.length ? spec.sources : spec.source ? [spec.source] : [];
}

/** Without the password that an address may hold. */
export function describeSource({ repoURL, path, chart }: AppSource): string {
  const repository = repoURL.replace(/^[a-z]+:\/\/([^/]*@)?/, "").replace(/(\.git)?\/?$/, "");
  return [repository, chart ?? path].filter((part) => part && part !== ".").join(" › ");
}

export function describeRevisions({ revision, revisions }: Revisions = {}): string {
  return (revisions ?? [revision ?? ""]).map((one) => (/^[0-9a-f]{40,}$/.test(one) ? one.slice(0, 7) : one)).join(", ");
}

export function describeInitiator({ username, automated }: Initiator = {}): string {
  return automated ? "automation" : (username ?? "");
}

export function isAutomated({ spec }: Application): boolean {
  return spec.syncPolicy?.automated !== undefined && spec.syncPolicy.automated.enabled !== false;
}

/** What is going on, if anything is. */
export function activityOf({ metadata, operation }: Application): string | undefined {
  return metadata.deletionTimestamp ? "Deleting" : operation && "Syncing";
}
