internal static class HistoryTests
{
    private static readonly Box Spawn = new(Home, Home);

    public static void ACheckpointIsFoundReadAndRestoredInPart()
    {
        using var db = Database.Open("world");
        Fill(db, "grass");
        db.Checkpoint("noon");
        Fill(db, "lava");
        var (name, time) = db.ListCheckpoints().Single();
        Check(name == "noon" && db.OpenCheckpointAt(time.AddSeconds(-1)) is null && db.OpenCheckpointAt(default) is null);
        using Snapshot noon = db.OpenCheckpoint(name), byTime = db.OpenCheckpointAt(time)!;
        using var then = byTime.OpenLayer("terrain");
        using var chunk = new Chunk();
        Check(then.TryGet(Home, chunk) && chunk.Bytes.SequenceEqual("grass"u8));
        Check(noon.TryGetValue(noon.ListValues().Single(), chunk) && chunk.Bytes.SequenceEqual("grass"u8));

        Check(db.Restore(noon, new()) == 0 && db.Restore(noon, new() { Boxes = [Spawn], Layers = [] }) == 0);
        Check(db.Restore(noon, new() { Boxes = [Spawn], Layers = ["terrain"] }) == 1 && Content(db) == "grass lava lava");
        Check(db.Restore(noon, new() { Value = "quest" }) == 1 && db.Restore(noon, Selection.Everything) == 1);
        Check(db.DropCheckpoint(name) && !db.DropCheckpoint(name));
    }

    public static void ABackupHasTheAutomaticCheckpointsAndCanBeCancelled()
    {
        using var db = Database.Open("world", new() { CheckpointEvery = TimeSpan.FromHours(1) });
        Fill(db, "old");
        Fill(db, "new");
        db.Compact();
        db.Backup("backup");
        Throws<OperationCanceledException>(() => db.Verify(new CancellationToken(canceled: true)));
        using var backup = Database.Open("backup", new() { ReadOnly = true });
        Check(Content(backup) == "new new new" && backup.Verify().Count == 0 && backup.ListCheckpoints().Count() == 1);
    }

    public static void ASaveLiesOverAMapInAPackAndFollowsItsPatch()
    {
        static Snapshot Ship(string text)
        {
            using var editor = Database.InMemory();
            Fill(editor, text);
            using var terrain = editor.OpenLayer("terrain");
            using var batch = new Batch();
            batch.Put(terrain, new(70, 0, 70), "what no patch changes"u8);
            Check(editor.TrySave(batch, out _));
            using var made = editor.TakeSnapshot();
            made.SaveAs($"{text}.rgn", new() { Layers = ["terrain"], ValuePrefix = "" });
            var file = File.ReadAllBytes($"{text}.rgn");
            File.WriteAllBytes($"{text}.pack", [1, 2, 3, .. file, 4]);
            using var map = Database.OpenRange($"{text}.pack", 3, file.Length);
            return map.TakeSnapshot();
        }
        using Snapshot map = Ship("old"), patched = Ship("new");
        using (var first = Database.OpenOver("save", map))
        {
            Check(Content(first) == "old old old");
            Fill(first, "mine");
            Check(first.Revert(new() { Boxes = [new(Away, Away)] }) == 1);
        }
        Fails(Status.WrongBase, "save", () => Database.OpenOver("save", patched));
        using var save = Database.OpenOver("save", patched, new() { AcceptPatchedBase = true });
        Check(Content(save) == "mine new mine");
        Check(save.ListClashes().ToHashSet().SetEquals([new("terrain", Home, null), new(null, default, "quest")]));
        Check(save.KeepOwn(Selection.Everything) == 2 && !save.ListClashes().Any());
    }
}
