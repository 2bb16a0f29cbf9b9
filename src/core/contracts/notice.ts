import * as v from "valibot";

/** A passing remark. Clients get it live and the model in one packet; it never affects control flow. */
export const Notice = v.looseObject({
  source: v.string(),
  kind: v.string(),
  level: v.picklist(["error", "warn", "info"]),
  message: v.string(),
  position: v.optional(v.object({ type: v.literal("content-offset"), line: v.number(), column: v.number() })),
});
export type Notice = v.InferOutput<typeof Notice>;

export const notice = (level: Notice["level"], kind: string, message: string): Notice => ({
  source: "engine",
  kind,
  level,
  message,
});
