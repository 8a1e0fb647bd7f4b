using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace RegionStore;

/// <summary>A chunk's place in a layer. A flat world leaves Y at 0.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Position(int X, int Y, int Z);

/// <summary>The positions between two opposite corners, both included.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Box(Position Min, Position Max)
{
    /// <summary>Every position.</summary>
    public static Box All { get; } =
        new(new(int.MinValue, int.MinValue, int.MinValue), new(int.MaxValue, int.MaxValue, int.MaxValue));
}

/// <summary>What a chunk carries besides its bytes.</summary>
/// <param name="Time">When it was changed, in milliseconds since the Unix epoch. In a put, 0 means now.</param>
/// <param name="Version">The version of your format.</param>
/// <param name="Flags">Yours to use.</param>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Stamp(ulong Time = 0, ushort Version = 0, ushort Flags = 0);

/// <summary>
/// Holds the bytes of one chunk or value where they lie, in the cache or the mapped file. Make one
/// for each thread and read into it again and again; that neither copies nor allocates.
/// </summary>
/// <remarks>
/// It has no finalizer, which could free the bytes under a span that is still in use. One that is not
/// disposed keeps its last bytes for good.
/// </remarks>
public sealed unsafe class Chunk : IDisposable
{
    private RawChunk raw;

    /// <summary>The bytes, aligned to 16. Do not use them after the next read into this chunk, or after disposing it.</summary>
    public ReadOnlySpan<byte> Bytes => new(raw.Data, (int)raw.Length);

    /// <summary>Their time, version and flags.</summary>
    public Stamp Stamp => raw.Stamp;

    /// <summary>Lets go of the bytes. The chunk is then empty, and can be read into again.</summary>
    public void Dispose() => Emptied();

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    internal ref RawChunk Emptied()
    {
        if (raw.Data != null)
        {
            rgn_chunk_release(ref raw);
        }
        return ref raw;
    }

    internal static byte[]? Copy(Func<Chunk, bool> read)
    {
        using var chunk = new Chunk();
        return read(chunk) ? chunk.Bytes.ToArray() : null;
    }
}
