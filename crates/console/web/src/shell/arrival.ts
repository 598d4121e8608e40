let isUntouched = true;

export function noteClick(): void {
  isUntouched = false;
}

/** Whether the page is still as a link, which anybody may have written, opened it. */
export function isAtArrival(): boolean {
  return isUntouched;
}
