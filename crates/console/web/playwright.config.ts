import { defineConfig } from "@playwright/test";

// `cargo xtask test` runs each spec beside a sealed cluster of its own, and sets these variables.
export default defineConfig({
  testDir: "tests",
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    baseURL: process.env.CONSOLE_URL,
    ignoreHTTPSErrors: true,
    actionTimeout: 30_000,
    viewport: { width: 1440, height: 900 },
    launchOptions: { executablePath: process.env.CHROMIUM },
  },
});
