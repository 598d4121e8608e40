import type { LucideIcon } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";

export interface Tab {
  id: string;
  label: string;
  icon?: LucideIcon;
}

interface Props {
  label: string;
  tabs: Tab[];
  current: string;
  onChange: (id: string) => void;
}

/** The arrow keys move the focus, and Enter chooses: some tabs start a terminal. */
export function Tabs({ label, tabs, current, onChange }: Props): ReactNode {
  const move = ({ key, currentTarget }: KeyboardEvent) => {
    const next = { ArrowLeft: currentTarget.previousElementSibling, ArrowRight: currentTarget.nextElementSibling }[key];
    if (next instanceof HTMLElement) next.focus();
  };
  return (
    <div className="tabs" role="tablist" aria-label={label}>
      {tabs.map(({ id, label, icon: Icon }) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === current}
          tabIndex={id === current ? 0 : -1}
          onClick={() => onChange(id)}
          onKeyDown={move}
        >
          {Icon && <Icon />}
          {label}
        </button>
      ))}
    </div>
  );
}
