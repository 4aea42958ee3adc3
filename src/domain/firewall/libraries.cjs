// Most programs need only some of these libraries. `require` loads each lazily and synchronously, and can be bundled.
let unbash
exports.acorn = () => require("acorn")
exports.cel = () => require("@marcbachmann/cel-js")
exports.re2 = () => require("re2js")
// This one is asked for at every syntax node, so it is kept.
exports.unbash = () => (unbash ??= require("unbash"))
