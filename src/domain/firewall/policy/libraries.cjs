// Only a user's own policy needs these libraries. `require` loads them lazily and synchronously, and can be bundled.
exports.cel = () => require("@marcbachmann/cel-js")
exports.re2 = () => require("re2js")
