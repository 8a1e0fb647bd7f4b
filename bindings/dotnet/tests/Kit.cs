global using RegionStore;
global using static Kit;

using System.Runtime.CompilerServices;
using System.Text;

internal static class Kit
{
    public static readonly Position Home = new(1, 2, -3), Away = new(90, 0, 0);

    public static void Check(bool holds, [CallerArgumentExpression(nameof(holds))] string what = "")
    {
        if (!holds)
        {
            throw new InvalidOperationException(what);
        }
    }

    public static T Throws<T>(Action call) where T : Exception
    {
        try
        {
            call();
        }
        catch (T error)
        {
            return error;
        }
        throw new InvalidOperationException($"no {typeof(T).Name}");
    }

    public static void Fails(Status status, string words, Action call)
    {
        var error = Throws<RegionStoreException>(call);
        Check(error.Status == status && error.Message.Contains(words), $"{error.Status}: {error.Message}");
    }

    /// <summary>Puts the text at both positions of "terrain", and into the value "quest".</summary>
    public static void Fill(Database db, string text)
    {
        using var terrain = db.OpenLayer("terrain");
        using var tx = db.Begin();
        var bytes = Encoding.UTF8.GetBytes(text);
        tx.Put(terrain, Home, bytes);
        tx.Put(terrain, Away, bytes);
        tx.PutValue("quest", bytes);
        tx.Commit();
    }

    /// <summary>What is in the places that <see cref="Fill"/> fills.</summary>
    public static string Content(Database db)
    {
        using var terrain = db.OpenLayer("terrain");
        byte[]?[] all = [terrain.Get(Home), terrain.Get(Away), db.GetValue("quest")];
        return string.Join(' ', all.Select(bytes => bytes is null ? "-" : Encoding.UTF8.GetString(bytes)));
    }
}
