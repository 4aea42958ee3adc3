export function unbash(): typeof import("unbash")
