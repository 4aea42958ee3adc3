// Only a user's own files need the parser. `require` loads it lazily and synchronously, and can be bundled.
exports.yaml = () => require("yaml")
