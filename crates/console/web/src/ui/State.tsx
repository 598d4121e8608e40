import {
  CircleArrowUp,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CirclePause,
  CircleStop,
  CircleX,
  Heart,
  HeartCrack,
  LoaderCircle,
  type LucideIcon,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "good" | "busy" | "warn" | "bad" | "idle" | "plain";

/** The first that matches. Each state has a shape of its own, so colour is never the only sign. */
const LOOKS: [RegExp, Tone, LucideIcon][] = [
  [/^Healthy$/, "good", Heart],
  [/^Degraded$/, "bad", HeartCrack],
  [/^OutOfSync$/, "warn", CircleArrowUp],
  [/^Missing$/, "warn", CircleDashed],
  [/^(Warning|PruneSkipped)$/, "warn", TriangleAlert],
  [/Err|Fail|BackOff|OOMKilled|Evicted|NotReady|Lost|Unschedulable/, "bad", CircleX],
  [/^(Synced|Running|Ready|Succeeded|Completed?|Bound|Active|Available|Pruned|Normal)$/, "good", CircleCheck],
  [/^(Suspended|Paused)$|SchedulingDisabled/, "idle", CirclePause],
  [/^Stopped$/, "plain", CircleStop],
  [/ing$|^Init:|^Scheduled$/, "busy", LoaderCircle],
];

function lookOf(state: string): [Tone, LucideIcon] {
  const [, tone, icon] = LOOKS.find(([pattern]) => pattern.test(state)) ?? [state, "plain", CircleHelp];
  return [tone, icon];
}

/** The class that sets `--tone` for a state. */
export function toneOf(state: string): Tone {
  return lookOf(state)[0];
}

/** A health, a sync status, a phase or a pod's status. `brief` shows the icon alone. */
export function State({ state, brief }: { state: string; brief?: boolean }): ReactNode {
  const [tone, Icon] = lookOf(state);
  return (
    <span className={`state ${tone}`} {...(brief && { role: "img", "aria-label": state, title: state })}>
      <Icon />
      {!brief && state}
    </span>
  );
}
