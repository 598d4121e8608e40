import { ApiError, lines, send, withQuery } from "../../api/http";
import { type Live, rest, type Source, useLive } from "../../api/live";
import { type Line, LogBuffer, MOST_LINES } from "./buffer";

export interface Log {
  lines: Line[];
  /** Why no more can be read for now, such as a container that has not started. */
  obstacle?: string;
}

/** How soon to look for the container's next run. */
const NEXT_RUN_MS = 1500;

/** A feed keeps its lines from one attempt to the next. */
const buffers = new WeakMap<object, LogBuffer>();

const log: Source<Log> = async (url, { signal, identity, publish }) => {
  const buffer = buffers.get(identity) ?? new LogBuffer();
  buffers.set(identity, buffer);
  const show = (obstacle?: string) => publish(() => ({ lines: [...buffer.lines], obstacle }));
  try {
    const query = { follow: true, timestamps: true, tailLines: MOST_LINES, sinceTime: buffer.since };
    const response = await send(withQuery(url, query), { signal, accept: "*/*" });
    buffer.resume();
    show();
    for await (const batch of lines(response)) {
      buffer.add(batch);
      show();
    }
  } catch (error) {
    if (!(error instanceof ApiError && [400, 404].includes(error.status))) throw error;
    show(error.message);
  }
  await rest(NEXT_RUN_MS, signal);
};

/** Follows a container's log across its restarts and lost connections. */
export function useLog(url: string): Live<Log> {
  return useLive(log, url);
}
