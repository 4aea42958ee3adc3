export const outcomeColours = { allow: "green", ask: "yellow", deny: "red" } as const
