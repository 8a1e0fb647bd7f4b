// Writes NBT. A number is an int, a bigint a long, an array a list and an object a compound.

class Tagged {
  constructor(tag, bytes) {
    Object.assign(this, { tag, bytes });
  }
}

function fixed(length, method, value) {
  const bytes = Buffer.alloc(length);
  bytes[method](value);
  return bytes;
}

const int = (value) => fixed(4, "writeInt32BE", value);
const text = (value) => [fixed(2, "writeUInt16BE", Buffer.byteLength(value)), Buffer.from(value)];
const tagged = (tag, parts) => new Tagged(tag, Buffer.concat(parts));

export const byte = (value) => tagged(1, [fixed(1, "writeInt8", value)]);
export const double = (value) => tagged(6, [fixed(8, "writeDoubleBE", value)]);
export const ints = (values) => tagged(11, [values.length, ...values].map(int));
export const longs = (bytes) => tagged(12, [int(bytes.length / 8), bytes]);

function encode(value) {
  if (value instanceof Tagged) return value;
  if (typeof value === "number") return tagged(3, [int(value)]);
  if (typeof value === "bigint") return tagged(4, [fixed(8, "writeBigInt64BE", value)]);
  if (typeof value === "string") return tagged(8, text(value));
  if (Array.isArray(value)) {
    const elements = value.map(encode);
    const header = [Buffer.of(elements[0]?.tag ?? 0), int(elements.length)];
    return tagged(9, [...header, ...elements.map(({ bytes }) => bytes)]);
  }
  const fields = Object.entries(value).flatMap(([name, field]) => {
    const { tag, bytes } = encode(field);
    return [Buffer.of(tag), ...text(name), bytes];
  });
  return tagged(10, [...fields, Buffer.of(0)]);
}

export const file = (root) => Buffer.concat([Buffer.of(10, 0, 0), encode(root).bytes]);
