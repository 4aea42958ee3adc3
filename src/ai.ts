export { guardTools, type GuardToolsOptions } from "./adapters/frameworks/vercelAi.ts"
