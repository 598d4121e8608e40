/// <reference types="novnc__novnc" />

// The published types still name the module by the path that it had before version 1.7.
declare module "@novnc/novnc" {
  export { default } from "@novnc/novnc/lib/rfb";
}
