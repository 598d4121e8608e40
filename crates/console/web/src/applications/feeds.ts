import { type Application, type AppName, frames } from "../api/argo";
import { request, send, withQuery } from "../api/http";
import { type Live, type Source, useLive } from "../api/live";

interface Change {
  type: string;
  application: Application;
}

/** The stream repeats the list, but only the list says when that is all. The stream opens first, to miss no deletion. */
const applications: Source<Application[]> = async (url, feed) => {
  const stream = await send(url.replace("/api/v1", "/api/v1/stream"), { signal: feed.signal });
  const list = await request<{ items?: Application[] }>(url, { signal: feed.signal });
  const held = new Map(list.items?.map((app) => [app.metadata.uid, app]));
  const build = () => [...held.values()];
  feed.publish(build);
  for await (const batch of frames<Change>(stream)) {
    for (const { type, application } of batch.map((decode) => decode())) {
      if (type === "DELETED") held.delete(application.metadata.uid);
      else held.set(application.metadata.uid, application);
    }
    feed.publish(build);
  }
};

export function useApplications(): Live<Application[]> {
  return useLive(applications, "/api/v1/applications");
}

/** The data is null if there is no such application for this user. */
export function useApplication({ namespace, name }: AppName): Live<Application | null> {
  const { data, error } = useLive(applications, withQuery("/api/v1/applications", { name, appNamespace: namespace }));
  return { data: data && (data[0] ?? null), error };
}
