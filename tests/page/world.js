// A small Minecraft world, before and after a raid.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { deflateSync, gzipSync } from "node:zlib";
import { byte, double, file, ints, longs } from "./nbt.js";

/** A name that a player might give to anything. */
export const MARKUP = `<img src=x onerror="document.title='ran'">`;
export const ADA = "11111111-2222-4333-8444-555555555555";
const MALLORY = "66666666-7777-4888-9999-000000000000";
const DATA_VERSION = 3700;
const PALETTE = "air stone grass_block water gold_block chest netherrack bedrock".split(" ");
const CHEST = { x: 104, y: 9, z: 104 };
const CHUNKS = 16;

/** Grass at y = 8, a lake in the west, and a slab of gold around a chest, which the raid takes. */
function overworld(isRaided, x, y, z) {
  if (x === CHEST.x && y === CHEST.y && z === CHEST.z) return "chest";
  const isSlab = y === 9 && x >= 96 && x < 112 && z >= 96 && z < 112;
  if (isSlab) return isRaided ? "air" : "gold_block";
  if (y > 8) return "air";
  if (x < 48 && y > 3) return "water";
  return y === 8 ? "grass_block" : "stone";
}

const nether = (_x, y) => (y === 127 ? "bedrock" : y <= 8 || y > 120 ? "netherrack" : "air");

function section(blockAt, xPos, Y, zPos) {
  const data = Buffer.alloc(2048);
  for (let cell = 0; cell < 4096; cell++) {
    const name = blockAt(
      xPos * 16 + (cell & 15),
      Y * 16 + (cell >> 8),
      zPos * 16 + ((cell >> 4) & 15),
    );
    // Sixteen cells fill a big-endian long from its low end.
    data[(cell >> 1) ^ 7] |= PALETTE.indexOf(name) << (4 * (cell & 1));
  }
  const palette = PALETTE.map((name) => ({ Name: `minecraft:${name}` }));
  return {
    Y: byte(Y),
    block_states: { palette, data: longs(data) },
    biomes: { palette: ["minecraft:plains"] },
  };
}

function chunk(xPos, zPos, sections, block_entities = []) {
  const times = { InhabitedTime: 5000n, LastUpdate: 1n };
  const Status = "minecraft:full";
  return { DataVersion: DATA_VERSION, xPos, zPos, Status, ...times, sections, block_entities };
}

function region(side, chunkAt) {
  const header = Buffer.alloc(8192);
  const sectors = [];
  for (let index = 0; index < side * side; index++) {
    const [x, z] = [index % side, Math.floor(index / side)];
    const packed = deflateSync(file(chunkAt(x, z)));
    const sector = Buffer.alloc(4096);
    sector.writeUInt32BE(packed.length + 1);
    sector[4] = 2;
    packed.copy(sector, 5);
    header.writeUInt32BE(((2 + sectors.length) << 8) | 1, 4 * (x + 32 * z));
    header.writeUInt32BE(1_700_000_000, 4096 + 4 * (x + 32 * z));
    sectors.push(sector);
  }
  return Buffer.concat([header, ...sectors]);
}

const stack = (slot, name, count, more = {}) => {
  return { Slot: byte(slot), id: `minecraft:${name}`, Count: byte(count), ...more };
};

function player(uuid, position, dimension, Inventory) {
  const words = uuid.replaceAll("-", "").match(/.{8}/g);
  const UUID = ints(words.map((word) => Number.parseInt(word, 16) | 0));
  const [Pos, Dimension] = [position.map(double), `minecraft:${dimension}`];
  return gzipSync(file({ DataVersion: DATA_VERSION, UUID, Pos, Dimension, Inventory }));
}

/** `server` is the folder that gets `world` and the players' names. */
export function writeWorld(server, isRaided) {
  const sword = stack(1, "iron_sword", 1, { tag: { display: { Name: JSON.stringify(MARKUP) } } });
  const loot = [stack(0, "diamond", 40), sword];
  const land = (x, z) => {
    const made = chunk(x, z, [section(overworld.bind(null, isRaided), x, 0, z)]);
    if (x === CHEST.x >> 4 && z === CHEST.z >> 4) {
      made.block_entities = [{ id: "minecraft:chest", ...CHEST, Items: isRaided ? [] : loot }];
    }
    // Good NBT, but its blocks are not in its palette.
    if (x === 10 && z === 6 && isRaided) made.sections[0].block_states.palette.length = 2;
    return made;
  };
  const Data = { SpawnX: 128, SpawnY: 9, SpawnZ: 140, WorldGenSettings: { seed: 7n } };
  const files = {
    "world/level.dat": gzipSync(file({ Data })),
    "world/region/r.0.0.mca": region(CHUNKS, land),
    "world/DIM-1/region/r.0.0.mca": region(4, (x, z) =>
      chunk(x, z, [section(nether, x, 0, z), section(nether, x, 7, z)]),
    ),
    [`world/playerdata/${ADA}.dat`]: player(ADA, [200.5, 9, 30.5], "overworld", [
      stack(0, "bread", isRaided ? 2 : 7),
    ]),
    [`world/playerdata/${MALLORY}.dat`]: player(
      MALLORY,
      [20.5, 9, 40.5],
      "the_nether",
      isRaided ? loot : [],
    ),
    "usercache.json": JSON.stringify([
      { uuid: ADA, name: "Ada" },
      { uuid: MALLORY, name: MARKUP },
    ]),
  };
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(server, name)), { recursive: true });
    writeFileSync(join(server, name), bytes);
  }
}
