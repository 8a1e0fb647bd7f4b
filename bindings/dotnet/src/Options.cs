namespace RegionStore;

/// <summary>How to open a database.</summary>
public sealed record DatabaseOptions
{
    /// <summary>Writes, creates and waits for nothing, and so also opens beside a running writer.</summary>
    public bool ReadOnly { get; init; }

    /// <summary>Fails with <see cref="Status.NotFound"/> instead of creating the database.</summary>
    public bool MustExist { get; init; }

    /// <summary>Creates a single file instead of a folder. That has no checkpoints.</summary>
    public bool SingleFile { get; init; }

    /// <summary>Reads without mapping files, which on network and removable drives is the default.</summary>
    public bool Unmapped { get; init; }

    /// <summary>Lets an overlay move to another base, such as the next version of a map.</summary>
    public bool AcceptPatchedBase { get; init; }

    /// <summary>Threads that one call may work on. By default one for each core.</summary>
    public uint Threads { get; init; }

    /// <summary>The most that decoded chunks take in memory. By default 128 MiB.</summary>
    public ulong CacheBytes { get; init; }

    /// <summary>Makes a checkpoint with the first commit this long after the last one. By default never.</summary>
    public TimeSpan? CheckpointEvery { get; init; }

    /// <summary>Every way of opening comes through here, so this is where the library's version is checked.</summary>
    internal static RawOptions ToRaw(DatabaseOptions? options)
    {
        CheckAbi();
        options ??= new();
        var flags = (options.ReadOnly ? 1u : 0) | (options.MustExist ? 2u : 0) | (options.SingleFile ? 4u : 0)
            | (options.Unmapped ? 8u : 0) | (options.AcceptPatchedBase ? 16u : 0);
        var every = options.CheckpointEvery is { } interval ? Math.Max(1, interval.TotalMilliseconds) : 0;
        return new(flags, options.Threads, options.CacheBytes, (ulong)every);
    }
}

/// <summary>How a layer keeps its chunks.</summary>
public sealed record LayerOptions
{
    /// <summary>Stores chunks as they are, so that reads hand them out straight from the mapped file.</summary>
    public bool Uncompressed { get; init; }

    /// <summary>
    /// Makes the layer a cache, and stands for all that it is built from. Another fingerprint empties
    /// the layer, and damage in it reads as absence.
    /// </summary>
    public ulong? CacheFingerprint { get; init; }

    /// <summary>For a cache: the bytes on disk beyond which its oldest chunks go. By default no limit.</summary>
    public ulong DiskCap { get; init; }

    internal RawLayerOptions ToRaw() =>
        new((Uncompressed ? 1u : 0) | (CacheFingerprint is null ? 0 : 2u), CacheFingerprint ?? 0, DiskCap);
}
