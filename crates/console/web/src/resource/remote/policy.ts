import { styleNonce } from "../nonce";

function createPermitted(tag: string, options?: ElementCreationOptions): HTMLElement {
  const element: HTMLElement = Document.prototype.createElement.call(document, tag, options);
  if (tag === "style") element.nonce = styleNonce();
  if (tag === "span") element.setAttribute = setAttributeOrStyle;
  return element;
}

function setAttributeOrStyle(this: HTMLElement, name: string, value: string): void {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}

/**
 * Keeps xterm.js within the content security policy until the result is called. It writes style elements, and style
 * attributes for 24-bit colours; its `documentOverride` reaches neither the scrollbar's styles nor the rows.
 */
export function permitTerminalStyles(): () => void {
  Object.defineProperty(document, "createElement", { value: createPermitted, configurable: true });
  return () => Reflect.deleteProperty(document, "createElement");
}
