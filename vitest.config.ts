import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"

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
    setupFiles: ["test/support/loopbackOnly.ts", "test/support/ownEnvironment.ts"],
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["test/**/*.test.ts"], globalSetup: "test/support/globalSetup.ts" }
      },
      { extends: true, test: { name: "conformance", include: ["conformance/**/*.test.ts"] } },
      { extends: true, test: { name: "runtimes", include: ["runtimes/*.test.ts"] } },
      {
        extends: true,
        test: { name: "agents", include: ["agents/*.test.ts"], testTimeout: 180_000, maxConcurrency: 2 }
      }
    ]
  }
})
