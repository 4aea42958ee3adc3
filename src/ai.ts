export { guardTools } from "./adapters/frameworks/vercelAi.ts"
