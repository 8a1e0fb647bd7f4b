// The loop of ../../c/benches/read.rs, through this package.

using System.Diagnostics;
using System.Globalization;
using RegionStore;

const int Reads = 1_000_000, Passes = 5;

using var db = Database.Open(args[0], new() { ReadOnly = true });
using var layer = db.OpenLayer("terrain");
var side = uint.Parse(args[1], CultureInfo.InvariantCulture);

// The runtime optimises a method only after it has been in use for a while, as it is in a game.
for (var warming = Stopwatch.StartNew(); warming.ElapsedMilliseconds < 600;)
{
    Read(layer, side, 1000);
}
Console.WriteLine(Enumerable.Range(0, Passes).Min(_ =>
{
    var started = Stopwatch.GetTimestamp();
    GC.KeepAlive(Read(layer, side, Reads));
    return Stopwatch.GetElapsedTime(started).TotalNanoseconds / Reads;
}));

static long Read(Layer layer, uint side, int reads)
{
    using var chunk = new Chunk();
    var (state, sum) = (1u, 0L);
    for (var count = 0; count < reads; count++)
    {
        state = state * 1_664_525 + 1_013_904_223;
        layer.TryGet(new((int)(state >> 24 & side - 1), 0, (int)(state >> 16 & side - 1)), chunk);
        sum += chunk.Bytes[0];
    }
    return sum;
}
