export { guardMiddleware } from "./adapters/frameworks/langchain.ts"
