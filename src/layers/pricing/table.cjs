// The table is a megabyte, so it is loaded for the first price. Only `require` can do that without suspending.
exports.priceTable = () => require("@pydantic/genai-prices")
