// Most calls need none of these libraries. `require` loads them lazily and synchronously, and can be bundled.
exports.acorn = () => require("acorn")
exports.cel = () => require("@marcbachmann/cel-js")
exports.re2 = () => require("re2js")
