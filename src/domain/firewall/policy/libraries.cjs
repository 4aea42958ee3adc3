// Only a policy of the user's own needs these. `require` loads them late and yet at once, and bundlers follow it.
exports.cel = () => require("@marcbachmann/cel-js")
exports.re2 = () => require("re2js")
exports.yaml = () => require("yaml")
