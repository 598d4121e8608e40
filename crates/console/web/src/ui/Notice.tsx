import { CircleAlert, Info, Lock, type LucideIcon, SearchX } from "lucide-react";
import type { ReactNode } from "react";

import type { Live } from "../api/live";
import type { Tone } from "./State";

export function Notice({ tone = "bad", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {tone === "bad" || tone === "warn" ? <CircleAlert /> : <Info />}
      <div>{children}</div>
    </div>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}

/** Fills the place of content that is not there, and says what to do about it. */
export function Empty({ icon: Icon, title, children, action }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Loading(): ReactNode {
  return <div className="empty loading">Loading…</div>;
}

/** Shows the data once it is in, or why it is not. */
export function Loaded<T>({ live, children }: { live: Live<T>; children: (data: T) => ReactNode }): ReactNode {
  if (!live.error) return live.data === undefined ? <Loading /> : children(live.data);
  const known: Record<number, [LucideIcon, string]> = { 403: [Lock, "Not allowed"], 404: [SearchX, "Not found"] };
  const [icon, title] = known[live.error.status] ?? [CircleAlert, "This cannot be shown"];
  return (
    <Empty icon={icon} title={title}>
      {live.error.message}
    </Empty>
  );
}
