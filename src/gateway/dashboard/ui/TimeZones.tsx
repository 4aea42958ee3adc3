const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => <option key={zone} value={zone} />)

/** Suggestions for an input whose `list` is this id. */
export const TimeZones = ({ id }: { readonly id: string }) => <datalist id={id}>{zones}</datalist>
