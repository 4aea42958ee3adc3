// Loads the parser when the first command is judged. Only `require` can do that synchronously.
let library
exports.unbash = () => (library ??= require("unbash"))
