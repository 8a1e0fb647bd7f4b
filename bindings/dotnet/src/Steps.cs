using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace RegionStore;

/// <summary>The cells between two opposite corners, both included. North is -y and east is +x.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Area(int MinX, int MinY, int MaxX, int MaxY);

/// <summary>Where a query's steps were found, or why there are none.</summary>
public enum StepSource : byte
{
    /// <summary>The cell's source height was near.</summary>
    Main,
    /// <summary>The swim layer's height was near.</summary>
    Swim,
    /// <summary>A stratum's centre was near.</summary>
    Stratum,
    /// <summary>The cell lies outside the map.</summary>
    OffMap,
    /// <summary>The chunk is not baked, or is stale or damaged.</summary>
    NoChunk,
    /// <summary>The cell has strata, and none is near.</summary>
    NoStratum,
    /// <summary>Neither the source height nor the swim layer is near.</summary>
    HeightMismatch,
    /// <summary>A moving thing covers the cell, or one next to it.</summary>
    Covered,
}

/// <summary>How something moves.</summary>
[Flags]
public enum Mover
{
    /// <summary>It can walk.</summary>
    Walks = 1,
    /// <summary>It can swim.</summary>
    Swims = 2,
    /// <summary>A diagonal step needs both straight steps beside it, not just one.</summary>
    Player = 4,
}

/// <summary>The steps out of a cell. Directions go clockwise from north, as a mask's bits and as indexes.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly struct Steps
{
    /// <summary>Where they were found, or why there are none.</summary>
    public StepSource Source { get; }

    /// <summary>The directions in which one can walk.</summary>
    public byte WalkMask { get; }

    /// <summary>The directions in which one can swim.</summary>
    public byte WetMask { get; }

    private readonly Heights walk;
    private readonly Heights swim;

    /// <summary>Where a walking step lands, if the mask has it.</summary>
    public sbyte WalkHeight(int direction) => walk[direction];

    /// <summary>Where a swimming step lands, if the mask has it.</summary>
    public sbyte SwimHeight(int direction) => swim[direction];

    /// <summary>The directions in which a mover can step, under ModernUO's rule for diagonals.</summary>
    public byte Mask(Mover mover) => rgn_steps_mask(WalkMask, WetMask, mover);

    [InlineArray(8)]
    private struct Heights
    {
        private sbyte first;
    }
}
