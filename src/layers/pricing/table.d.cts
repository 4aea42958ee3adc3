export function priceTable(): typeof import("@pydantic/genai-prices")
