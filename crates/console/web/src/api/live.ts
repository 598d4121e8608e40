import { useEffect, useState } from "react";

import { ApiError, request } from "./http";
import { Store } from "./store";

/** How many feeds have lost the server and are trying again. */
export const reconnecting = new Store(0);

export interface Feed<T> {
  /** Ends with this attempt. */
  signal: AbortSignal;
  /** The same in every attempt. */
  identity: object;
  /** `build` runs at most once for each redraw, however many changes arrive. */
  publish: (build: () => T) => void;
}

/** Reads `url` for as long as it can. Define it outside components, so that its identity holds. */
export type Source<T> = (url: string, feed: Feed<T>) => Promise<void>;

export interface Live<T> {
  data?: T;
  error?: ApiError;
}

const REDRAW_MS = 50;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;
/** These say nothing about the request: it is worth sending again. */
const PASSING = [410, 429, 502, 503, 504];

/** Follows a source, and starts it again whenever it ends. The last data stays meanwhile. A null `url` reads nothing. */
export function useLive<T>(source: Source<T>, url: string | null): Live<T> {
  const [state, setState] = useState<Live<T> & { url?: string }>({});
  useEffect(() => {
    if (url === null) return;
    const stop = new AbortController();
    void follow(source, url, stop.signal, (live) => setState({ ...live, url }));
    return () => stop.abort();
  }, [source, url]);
  return state.url === url ? state : {};
}

async function follow<T>(source: Source<T>, url: string, signal: AbortSignal, show: (live: Live<T>) => void) {
  let [pause, isLost, isResting] = [FIRST_RETRY_MS, false, false];
  let pending: (() => T) | undefined;
  const setLost = (lost: boolean) => {
    if (lost !== isLost) reconnecting.set(reconnecting.get() + (lost ? 1 : -1));
    isLost = lost;
  };
  const draw = () => {
    isResting = pending !== undefined && !signal.aborted;
    if (!pending || signal.aborted) return;
    show({ data: pending() });
    pending = undefined;
    setTimeout(draw, REDRAW_MS);
  };
  const publish = (build: () => T) => {
    [pending, pause] = [build, FIRST_RETRY_MS];
    setLost(false);
    if (!isResting) draw();
  };
  while (!signal.aborted) {
    const attempt = new AbortController();
    try {
      await source(url, { signal: AbortSignal.any([signal, attempt.signal]), identity: signal, publish });
    } catch (error) {
      const isRefusal = error instanceof ApiError && !PASSING.includes(error.status);
      if (isRefusal && !signal.aborted) {
        // The right may be granted, or the object made, later.
        [pending, pause] = [undefined, LAST_RETRY_MS];
        show({ error });
      }
      setLost(!isRefusal && !signal.aborted && !(error instanceof ApiError && error.status === 410));
    }
    // A source that failed may have left a stream open.
    attempt.abort();
    await rest(pause, signal);
    pause = Math.min(pause * 2, LAST_RETRY_MS);
  }
  setLost(false);
}

export function rest(milliseconds: number, signal: AbortSignal): Promise<unknown> {
  const end = AbortSignal.any([signal, AbortSignal.timeout(milliseconds)]);
  return new Promise((resolve) => (end.aborted ? resolve(null) : end.addEventListener("abort", resolve)));
}

/** A source for what cannot be watched. */
export function polled<T>(milliseconds: number): Source<T> {
  return async (url, { signal, publish }) => {
    const answer = await request<T>(url, { signal });
    publish(() => answer);
    await rest(milliseconds, signal);
  };
}
