import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"
import { chromiumPath } from "./test/support/chromium.ts"
import { hasPostgres } from "./test/support/postgres.ts"

const source = fileURLToPath(new URL("src", import.meta.url))

export default defineConfig({
  resolve: {
    alias: [
      { find: /^breakwater$/, replacement: `${source}/index.ts` },
      { find: /^breakwater\/(.+)$/, replacement: `${source}/$1.ts` }
    ]
  },
  test: {
    testTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
    setupFiles: ["test/support/loopbackOnly.ts", "test/support/ownEnvironment.ts"],
    // Loading the source and the SDKs again for each file would take longer than most files' tests.
    isolate: false,
    unstubEnvs: true,
    // The default leaves a core to the main process, which has little to do.
    maxWorkers: "100%",
    tags: [
      { name: "process", description: "Tests the built command, or several processes." },
      { name: "stress", description: "Tries hundreds of inputs, or very large ones.", timeout: 180_000 },
      { name: "postgres", description: "Needs PostgreSQL.", skip: !hasPostgres },
      { name: "browser", description: "Needs Chromium.", skip: !chromiumPath },
      {
        name: "smoke",
        description: "Covers the main path of a command, so `npm test` runs it although it starts a process."
      }
    ],
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["test/**/*.test.ts"], globalSetup: "test/support/globalSetup.ts" }
      },
      { extends: true, test: { name: "conformance", include: ["conformance/**/*.test.ts"] } },
      { extends: true, test: { name: "runtimes", include: ["runtimes/*.test.ts"] } },
      {
        extends: true,
        test: {
          name: "agents",
          include: ["agents/*.test.ts"],
          testTimeout: 180_000,
          maxConcurrency: 2,
          fileParallelism: false
        }
      }
    ]
  }
})
