export { guardToolkit } from "./adapters/frameworks/effectAi.ts"
