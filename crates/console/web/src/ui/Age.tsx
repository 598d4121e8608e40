import type { ReactNode } from "react";

import { Store, useStore } from "../api/store";

const clock = new Store(Date.now());
setInterval(() => clock.set(Date.now()), 1000);

const UNITS: [string, number][] = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
];

/** Such as `42s` or `3h`, kept up to date. */
export function Age({ since, suffix = "" }: { since?: string; suffix?: string }): ReactNode {
  const now = useStore(clock);
  if (!since) return null;
  const seconds = Math.max(0, (now - Date.parse(since)) / 1000);
  const [unit, length] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ["s", 1];
  return (
    <time dateTime={since} title={new Date(since).toLocaleString()}>
      {`${Math.floor(seconds / length)}${unit}${suffix}`}
    </time>
  );
}
