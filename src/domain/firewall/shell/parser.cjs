// Loaded for the first command that is judged. Only `require` can do that without suspending.
let library
exports.unbash = () => (library ??= require("unbash"))
