// The structs of regionstore.h that have no public twin.

using System.Runtime.InteropServices;

namespace RegionStore.Native;

[StructLayout(LayoutKind.Sequential)]
internal readonly record struct RawOptions(uint Flags, uint Threads, ulong CacheBytes, ulong CheckpointEveryMs);

[StructLayout(LayoutKind.Sequential)]
internal readonly record struct RawLayerOptions(uint Flags, ulong Fingerprint, ulong DiskCap);

[StructLayout(LayoutKind.Sequential)]
internal unsafe struct RawChunk
{
    public byte* Data;
    public nuint Length;
    public Stamp Stamp;
    public fixed ulong Owner[6];
}

[StructLayout(LayoutKind.Sequential)]
internal readonly record struct RawEntry(nint Name, nint Layer, Stamp Stamp, Position Position);

[StructLayout(LayoutKind.Sequential)]
internal readonly record struct RawSelection(
    nint Boxes, nuint BoxCount, nint Layers, nuint LayerCount, nint Value, nint ValuePrefix);

[StructLayout(LayoutKind.Sequential)]
internal readonly record struct RawDamage(nint Message, nint Layer, nint Value, nint Area, bool IsInHistory);
