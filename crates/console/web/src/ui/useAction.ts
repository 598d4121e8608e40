import { useState } from "react";

import { messageOf } from "../api/http";

export interface Action {
  /** Never rejects: a failure becomes `error`. */
  run: (work: () => Promise<unknown>) => Promise<void>;
  isBusy: boolean;
  error?: string;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const run = async (work: () => Promise<unknown>) => {
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error: messageOf(error) });
    }
  };
  return { ...state, run };
}
