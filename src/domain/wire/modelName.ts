/** Providers answer with names like `gpt-4o-2024-08-06`, `gemini-2.0-flash-001` or `claude-opus-4@20250514`. */
const DATE = /[-@](?:\d{8}|\d{4}-\d{2}-\d{2})$/
const RELEASE = /-(?:latest|preview|exp|\d{3,4}|\d{2}-\d{2}|\d{2}-\d{4}|v\d(?::\d)?)$|(?:@default|(?<=-\d):\d)$/

/** Bedrock puts a group of regions and the maker in front, as in `us.anthropic.claude-opus-4-6-v1`. */
const PREFIXES = [/^(?:us|us-gov|eu|apac|au|ca|jp|global)\./, /^(?:[a-z-]+\.)?anthropic\./]

export const normalizeModel = (model: string): string =>
  model
    .trim()
    .toLowerCase()
    .replace(/^models\//, "")

export const withoutDate = (model: string): string => model.replace(DATE, "")

/** A name, then the same name as its prefixes, date and release marks are taken off one by one. */
export const stemsOf = (model: string): Array<string> => {
  const stem = model.replace(DATE.test(model) ? DATE : RELEASE, "")
  const bare = PREFIXES.filter((prefix) => prefix.test(model)).map((prefix) => model.replace(prefix, ""))
  return [model, ...bare, ...(stem === model ? [] : stemsOf(stem))]
}
