// Imports a ModernUO step cache, and compares its answers with a list of the right ones.
//
//     dotnet run --project example -- FILE.swb QUERIES.tsv
//
// After a line of titles, each line of the list has x, y, the height, the result, its detail, the
// walk and wet masks, eight walk heights and eight swim heights, with tabs between them.

using System.Globalization;
using RegionStore;

if (args is not [var swb, var list])
{
    Console.Error.WriteLine("usage: Example FILE.swb QUERIES.tsv");
    return 2;
}

try
{
    // A server would open a path, and import only once.
    using var db = Database.InMemory();
    var fingerprint = StepCache.ImportSwb(db, swb, "map 0");
    using var cache = StepCache.Open(db, "map 0", new Area(0, 0, 1_048_575, 1_048_575), fingerprint);

    var (asked, right) = (0, 0);
    foreach (var line in File.ReadLines(list).Where(line => !string.IsNullOrWhiteSpace(line)).Skip(1))
    {
        if (line.Split('\t', StringSplitOptions.TrimEntries) is not [var x, var y, var height, .. var listed])
        {
            throw new FormatException($"{list} has a line that is no query: {line}");
        }
        var answer = Answer(cache, Number(x), Number(y), Number(height));
        asked++;
        if (answer.SequenceEqual(listed))
        {
            right++;
        }
        else
        {
            Console.WriteLine($"{x}, {y} at {height}: {string.Join(' ', answer)}, but listed is {string.Join(' ', listed)}");
        }
    }
    Console.WriteLine($"{right} of {asked} answers are as listed");
    return asked > 0 && right == asked ? 0 : 1;
}
catch (Exception error) when (error is RegionStoreException or IOException or FormatException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

static int Number(string text) => int.Parse(text, CultureInfo.InvariantCulture);

static string[] Answer(StepCache cache, int x, int y, int height)
{
    var isHit = cache.TryQuery(x, y, height, out var steps);
    var detail = steps.Source switch
    {
        StepSource.Main => "main",
        StepSource.Swim => "swim",
        StepSource.Stratum => "stratum",
        StepSource.OffMap => "off_map",
        StepSource.NoChunk => "no_chunk",
        StepSource.NoStratum => "no_stratum",
        StepSource.HeightMismatch => "z_mismatch",
        _ => "covered",
    };
    var directions = Enumerable.Range(0, 8);
    int[] numbers = [steps.WalkMask, steps.WetMask, .. directions.Select(steps.WalkHeight), .. directions.Select(steps.SwimHeight)];
    return [isHit ? "hit" : "fallthrough", detail, .. numbers.Select(number => number.ToString(CultureInfo.InvariantCulture))];
}
