import { vi } from "vitest"

/** Waits for a truthy value, and gives it. Vitest's own limit of one second is too short for a busy machine. */
export const until = (read) => vi.waitUntil(read, { timeout: 30_000, interval: 10 })
