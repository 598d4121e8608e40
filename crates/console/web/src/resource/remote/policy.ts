import { styleNonce } from "../nonce";

// xterm.js writes style elements and style attributes, both of which the content security policy would block.

function createPermitted(tag: string): HTMLElement {
  const element: HTMLElement = Document.prototype.createElement.call(document, tag);
  if (tag === "style") element.nonce = styleNonce();
  if (tag === "span") element.setAttribute = setAttributeOrStyle;
  return element;
}

function setAttributeOrStyle(this: HTMLElement, name: string, value: string): void {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}

/** The document, but for the elements that it makes. */
export const permittedDocument: Document = new Proxy(document, {
  get(target, property) {
    const value: unknown = property === "createElement" ? createPermitted : Reflect.get(target, property);
    return typeof value === "function" ? value.bind(target) : value;
  },
});

/** While it opens, xterm.js makes its scrollbar's style from the real document, whatever `documentOverride` says. */
export function withPermittedElements(open: () => void): void {
  Object.defineProperty(document, "createElement", { value: createPermitted, configurable: true });
  try {
    open();
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
}
