import wabt from "wabt";

const toolkit = await wabt();

/** Assembles a module from its text form. */
export function assemble(text: string): Uint8Array {
  const features = { threads: true, exceptions: true, multi_memory: true };
  return toolkit.parseWat("policy.wat", text, features).toBinary({}).buffer;
}

/** A policy module with `body` as its `decide`. The input is put at address 32768. */
export const deciding = (body: string, rest = "", memory = "1") =>
  assemble(`(module ${rest}
    (memory (export "memory") ${memory})
    (func (export "alloc") (param i32) (result i32) (i32.const 32768))
    (func (export "decide") (param $pointer i32) (param $length i32) (result i64) ${body}))`);

/** Answers every offer with this text, of up to 32 KiB. */
export function answering(json: string) {
  const bytes = Buffer.from(json);
  return deciding(
    `(i64.const ${bytes.length})`,
    `(data (i32.const 0) "${bytes.toString("hex").replace(/../g, "\\$&")}")`,
  );
}

export const spinning = () => deciding("(loop (br 0)) (unreachable)");

export const trapping = () => deciding("(unreachable)");
