import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

interface Props extends ComponentProps<"button"> {
  icon?: LucideIcon;
  look?: "primary" | "danger" | "destructive";
}

export function Button({ icon: Icon, look, children, ...rest }: Props): ReactNode {
  return (
    <button type="button" className={`button ${look ?? ""}`} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ icon: Icon, label, ...rest }: Props & { icon: LucideIcon; label: string }): ReactNode {
  return (
    <button type="button" className="button quiet" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}
