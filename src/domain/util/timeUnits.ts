/** Each unit of time with its length in seconds, the longest first. */
export const timeUnits = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1]
] as const
