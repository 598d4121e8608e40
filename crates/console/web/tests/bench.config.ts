import { defineConfig } from "@playwright/test";

import specs from "../playwright.config";

// Benchmarks print their figures and assert no speed, so they run only when asked for.
export default defineConfig(specs, { testDir: ".", testMatch: "*.bench.ts" });
