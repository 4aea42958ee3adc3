/** Providers answer with names like `gpt-4o-2024-08-06`, `gemini-2.0-flash-001` or `claude-opus-4@20250514`. */
const DATE = /[-@](?:\d{8}|\d{4}-\d{2}-\d{2})$/
const RELEASE = /-(?:latest|preview|exp|\d{3,4}|\d{2}-\d{2}|\d{2}-\d{4}|v\d(?::\d)?)$/

export const normalizeModel = (model: string): string =>
  model
    .trim()
    .toLowerCase()
    .replace(/^models\//, "")

export const withoutDate = (model: string): string => model.replace(DATE, "")

/** A name, then the same name as its date and release marks are taken off one by one. */
export const stemsOf = (model: string): Array<string> => {
  const stem = model.replace(DATE.test(model) ? DATE : RELEASE, "")
  return stem === model ? [model] : [model, ...stemsOf(stem)]
}
