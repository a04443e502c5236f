// Packs files as a tar archive, which keeps their names where a form's parts do not.

const BLOCK_BYTES = 512;
const MOST_NAME_BYTES = 100;
/** Where each field of a ustar header starts. */
const OFFSETS = { name: 0, mode: 100, size: 124, checksum: 148, type: 156, magic: 257 };

/** @param {File} file */
function header({ name, size }) {
  const [block, encoder] = [new Uint8Array(BLOCK_BYTES), new TextEncoder()];
  if (encoder.encode(name).length > MOST_NAME_BYTES) throw new Error(`${name}: the name is too long. Zip the frames.`);
  /** @type {(field: keyof typeof OFFSETS, text: string) => void} */
  const write = (field, text) => block.set(encoder.encode(text), OFFSETS[field]);
  write("name", name);
  write("mode", "0000644");
  write("size", size.toString(8).padStart(11, "0"));
  write("type", "0");
  write("magic", "ustar\u000000");
  // The checksum is summed with its own place full of spaces.
  write("checksum", " ".repeat(8));
  write(
    "checksum",
    `${block
      .reduce((sum, byte) => sum + byte)
      .toString(8)
      .padStart(6, "0")}\0`,
  );
  return block;
}

/** @type {(files: File[]) => File} */
export function tarOf(files) {
  const padding = (/** @type {File} */ { size }) => new Uint8Array((BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES);
  const entries = files.flatMap((file) => [header(file), file, padding(file)]);
  return new File([...entries, new Uint8Array(2 * BLOCK_BYTES)], "frames.tar");
}
