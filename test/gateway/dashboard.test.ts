/**
 * The dashboard's tests are in one run, so that they share one browser.
 *
 * @module-tag browser
 */
import { afterAll, describe } from "vitest"
import { closeBrowser } from "../support/browser.ts"

afterAll(closeBrowser)

describe("a tour", () => import("./dashboard/tour.ts"))
describe("agents", () => import("./dashboard/agents.ts"))
describe("budgets", () => import("./dashboard/budgets.ts"))
describe("approvals", () => import("./dashboard/approvals.ts"))
describe("spend", () => import("./dashboard/spend.ts"))
describe("receipts", () => import("./dashboard/receipts.ts"))
describe("deployments", () => import("./dashboard/deployments.ts"))
