import { chromiumPath, NO_CHROMIUM } from "./chromium.ts"
import { findPostgres, NO_POSTGRES, serverFolder } from "./postgres.ts"

export default async ({ provide }) => {
  if (process.env.npm_lifecycle_event === "test")
    return () => console.log("The skipped tests are the long ones. `npm run test:long` runs them.")

  if (process.env.BREAKWATER_TEST_NO_SKIP && !serverFolder) throw new Error("PostgreSQL's server is not installed.")
  if (process.env.BREAKWATER_TEST_NO_SKIP && !chromiumPath) throw new Error(NO_CHROMIUM)
  // No test cuts the power, and each new schema would wait for the disk many times.
  const server = await findPostgres({ "postgresql.auto.conf": "fsync = off\n" })
  provide("postgres", server?.url)
  return async () => {
    if (!chromiumPath) console.warn(`\n${NO_CHROMIUM}`)
    if (!server) console.warn(`\n${NO_POSTGRES}`)
    else if (!serverFolder) console.warn("\nThe PostgreSQL restart was skipped: it needs the server's binaries.")
    await server?.[Symbol.asyncDispose]()
  }
}
