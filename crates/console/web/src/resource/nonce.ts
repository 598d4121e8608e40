/** The content security policy admits a style element only if it carries this. */
export function styleNonce(): string {
  return document.querySelector<HTMLElement>("meta[name=style-nonce]")?.nonce ?? "";
}
