/** Providers answer with names like `gpt-4o-2024-08-06`, `gemini-2.0-flash-001` or `claude-opus-4@20250514`. */
const DATE = /[-@](?:\d{8}|\d{4}-\d{2}-\d{2})$/
const RELEASE = /-(?:latest|preview|exp|\d{3,4}|\d{2}-\d{2}|\d{2}-\d{4}|v\d(?::\d)?)$/

/** Bedrock puts a group of regions in front, as in `us.amazon.nova-micro-v1:0`. */
const REGION = /^(?:us|us-gov|eu|apac|au|ca|jp|global)\./

export const normalizeModel = (model: string): string =>
  model
    .trim()
    .toLowerCase()
    .replace(/^models\//, "")

export const withoutDate = (model: string): string => model.replace(DATE, "")

/** A name, then the same name as its region, date and release marks are taken off one by one. */
export const stemsOf = (model: string): Array<string> => {
  const stem = model.replace(DATE.test(model) ? DATE : RELEASE, "")
  const withoutRegion = REGION.test(model) ? [model.replace(REGION, "")] : []
  return [model, ...withoutRegion, ...(stem === model ? [] : stemsOf(stem))]
}
