import { Bug } from "lucide-react";
import { Component, type ReactNode } from "react";

import { Button } from "../ui/Button";
import { Empty } from "../ui/Notice";

/** Keeps one odd object, or a part of the console that did not load, from blanking the rest. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Empty
        icon={Bug}
        title="This could not be drawn"
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        {this.state.error.message}
      </Empty>
    );
  }
}
