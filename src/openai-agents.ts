export { guardTools } from "./adapters/frameworks/openaiAgents.ts"
