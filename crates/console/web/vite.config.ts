import { defineConfig } from "vite";

export default defineConfig({
  base: "/console/",
  build: {
    target: ["chrome126", "firefox126", "safari18"],
    emptyOutDir: true,
    assetsInlineLimit: 0,
    // "use client" concerns only pages that are rendered on a server.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
