import { lines, refused, request, withQuery } from "./http";
import type { Metadata } from "./objects";

export type HealthStatus = "Healthy" | "Suspended" | "Progressing" | "Missing" | "Degraded" | "Unknown";
export type SyncStatus = "Synced" | "OutOfSync" | "Unknown";

export interface Health {
  status: HealthStatus;
  message?: string;
}

export interface AppSource {
  repoURL: string;
  path?: string;
  chart?: string;
  targetRevision?: string;
}

export interface ResourceName {
  group?: string;
  kind: string;
  namespace?: string;
  name: string;
}

export interface ResourceStatus extends ResourceName {
  status?: SyncStatus;
  hook?: boolean;
  requiresPruning?: boolean;
}

export interface Revisions {
  revision?: string;
  revisions?: string[];
}

export interface Initiator {
  username?: string;
  automated?: boolean;
}

export interface Release extends Revisions {
  id: number;
  deployedAt: string;
  source?: AppSource;
  initiatedBy?: Initiator;
}

export interface OperationState {
  phase: "Running" | "Terminating" | "Succeeded" | "Failed" | "Error";
  message?: string;
  startedAt: string;
  finishedAt?: string;
  operation: { initiatedBy?: Initiator };
  syncResult?: Revisions & {
    resources?: (ResourceName & { status?: string; message?: string; hookType?: string; hookPhase?: string })[];
  };
}

export interface Application {
  metadata: Metadata & { namespace: string };
  spec: {
    project: string;
    source?: AppSource;
    sources?: AppSource[];
    destination: { namespace?: string };
    syncPolicy?: { automated?: { enabled?: boolean; prune?: boolean; selfHeal?: boolean } };
  };
  operation?: object;
  status?: {
    health?: Health;
    sync?: Revisions & { status: SyncStatus };
    resources?: ResourceStatus[];
    conditions?: { type: string; message: string }[];
    history?: Release[];
    operationState?: OperationState;
    summary?: { externalURLs?: string[] };
  };
}

export type AppName = Pick<Application["metadata"], "namespace" | "name">;

/** `rest` is what follows the name, such as `/sync`. */
export function appUrl({ namespace, name }: AppName, rest = "", root = "/api/v1"): string {
  return withQuery(`${root}/applications/${encodeURIComponent(name)}${rest}`, { appNamespace: namespace });
}

export function postToApp(app: AppName, rest: string, body: object): Promise<unknown> {
  return request(appUrl(app, rest), { method: "POST", body: { ...body, appNamespace: app.namespace } });
}

/** The frames of one of Argo CD's streams, in batches. Each is decoded only if it is called for. */
export async function* frames<T>(stream: Response): AsyncGenerator<(() => T)[]> {
  for await (const batch of lines(stream)) {
    const failure = batch.find((line) => line.startsWith('{"error"'));
    if (failure) {
      const { error }: { error: { http_code: number; message: string } } = JSON.parse(failure);
      throw refused(error.http_code, error.message);
    }
    yield batch.filter(Boolean).map((line) => (): T => JSON.parse(line).result);
  }
}
