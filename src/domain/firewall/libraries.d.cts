export function acorn(): typeof import("acorn", { with: { "resolution-mode": "import" } })
export function cel(): typeof import("@marcbachmann/cel-js")
export function re2(): typeof import("re2js", { with: { "resolution-mode": "import" } })
export function unbash(): typeof import("unbash")
