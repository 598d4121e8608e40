import type { ReactNode } from "react";

import type { Tone } from "./State";

interface Props {
  label: string;
  capacity: number;
  /** Side by side. One without a tone has the accent's colour. */
  parts: { amount: number; tone?: Tone }[];
}

export function Meter({ label, capacity, parts }: Props): ReactNode {
  const percent = (amount: number) => (capacity > 0 ? (100 * amount) / capacity : 0);
  const total = Math.round(percent(parts.reduce((sum, part) => sum + part.amount, 0)));
  return (
    <div className="meter" role="meter" aria-label={label} aria-valuenow={total}>
      {parts.map(({ amount, tone }, index) => (
        <div key={index} className={tone} style={{ width: `${percent(amount)}%`, minWidth: amount > 0 ? 3 : 0 }} />
      ))}
    </div>
  );
}
