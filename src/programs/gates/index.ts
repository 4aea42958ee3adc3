/** A gate lets a step through, or fails with the reason why not. It releases what it took when the step's scope closes. */
export { budget } from "./budget.ts"
export { circuit } from "./circuit.ts"
export { detector } from "./detector.ts"
export { policy } from "./policy.ts"
export { precheck, recheck } from "./precheck.ts"
export { report, reportStart } from "./report.ts"
export { timeout } from "./timeout.ts"
