namespace RegionStore;

/// <summary>
/// Changes that are committed together or not at all. It holds the one writer, so always dispose it.
/// It belongs to one thread, and as a ref struct it cannot leave that or be held across an await.
/// </summary>
public readonly ref struct Transaction : IDisposable
{
    private readonly TransactionHandle handle;

    internal Transaction(TransactionHandle handle) => this.handle = handle;

    /// <summary>Stores a copy of the bytes as a chunk.</summary>
    public void Put(Layer layer, Position position, scoped ReadOnlySpan<byte> bytes, Stamp stamp = default) =>
        Check(rgn_tx_put(handle, layer.Handle, position, bytes, (nuint)bytes.Length, stamp));

    /// <summary>Removes a chunk, if there is one.</summary>
    public void Remove(Layer layer, Position position) => Check(rgn_tx_remove(handle, layer.Handle, position));

    /// <summary>Reads a chunk, with this transaction's own changes.</summary>
    public bool TryGet(Layer layer, Position position, Chunk into) =>
        Check(rgn_tx_get(handle, layer.Handle, position, out into.Emptied()));

    /// <summary>Stores a copy of the bytes as a value.</summary>
    public void PutValue(string name, scoped ReadOnlySpan<byte> bytes, Stamp stamp = default) =>
        Check(rgn_tx_put_value(handle, Utf8(name), bytes, (nuint)bytes.Length, stamp));

    /// <summary>Removes a value, if there is one.</summary>
    public void RemoveValue(string name) => Check(rgn_tx_remove_value(handle, Utf8(name)));

    /// <summary>Reads a value, with this transaction's own changes.</summary>
    public bool TryGetValue(string name, Chunk into) => Check(rgn_tx_get_value(handle, Utf8(name), out into.Emptied()));

    /// <summary>Commits, and returns once that is on disk.</summary>
    public void Commit() => Ended(rgn_commit(handle));

    /// <summary>Commits without waiting for the disk. Until a flush, a power cut may take the commit.</summary>
    public void CommitBuffered() => Ended(rgn_commit_buffered(handle));

    /// <summary>Unless it was committed, ends it and leaves nothing.</summary>
    public void Dispose() => handle.Dispose();

    private void Ended(Status status)
    {
        // A commit frees the transaction, also if it fails.
        handle.SetHandleAsInvalid();
        Check(status);
    }
}
