using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]

namespace RegionStore.Native;

/// <summary>The calls of regionstore.h, which documents them. A test holds these against it.</summary>
internal static unsafe partial class Calls
{
    public const uint AbiVersion = 2;
    private const string Library = "regionstore_c";

    [LibraryImport(Library)] public static partial uint rgn_abi_version();
    [LibraryImport(Library)] public static partial byte* rgn_error_message();
    [LibraryImport(Library)] public static partial Status rgn_set_logger(delegate* unmanaged<byte, byte*, void> logger);

    [LibraryImport(Library)] public static partial Status rgn_open(ReadOnlySpan<byte> path, in RawOptions options, out DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_open_over(ReadOnlySpan<byte> path, SnapshotHandle under, in RawOptions options, out DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_open_range(ReadOnlySpan<byte> path, ulong offset, ulong length, in RawOptions options, out DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_open_bytes(ReadOnlySpan<byte> data, nuint length, in RawOptions options, out DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_open_in_memory(in RawOptions options, out DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_refresh(DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_flush(DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_take_background_error(DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_close(DatabaseHandle db);
    [LibraryImport(Library)] public static partial Status rgn_get_value(DatabaseHandle db, ReadOnlySpan<byte> name, out RawChunk chunk);

    [LibraryImport(Library)] public static partial Status rgn_layer_open(DatabaseHandle db, ReadOnlySpan<byte> name, RawLayerOptions* options, out LayerHandle layer);
    [LibraryImport(Library)] public static partial Status rgn_drop_layer(DatabaseHandle db, ReadOnlySpan<byte> name);
    [LibraryImport(Library)] public static partial Status rgn_get(LayerHandle layer, Position position, out RawChunk chunk);
    [LibraryImport(Library)] public static partial Status rgn_get_cached(LayerHandle layer, Position position, out RawChunk chunk);
    [LibraryImport(Library)] public static partial Status rgn_contains(LayerHandle layer, Position position);
    [LibraryImport(Library)] public static partial Status rgn_count(LayerHandle layer, out ulong count);
    [LibraryImport(Library)] public static partial Status rgn_preload(LayerHandle layer, Box area, out ulong count);
    [LibraryImport(Library)] public static partial void rgn_chunk_release(ref RawChunk chunk);

    [LibraryImport(Library)] public static partial Status rgn_list_chunks(LayerHandle layer, in Box area, out CursorHandle cursor);
    [LibraryImport(Library)] public static partial Status rgn_list_values(DatabaseHandle db, ReadOnlySpan<byte> prefix, out CursorHandle cursor);
    [LibraryImport(Library)] public static partial Status rgn_list_layers(DatabaseHandle db, out CursorHandle cursor);
    [LibraryImport(Library)] public static partial Status rgn_list_checkpoints(DatabaseHandle db, out CursorHandle cursor);
    [LibraryImport(Library)] public static partial Status rgn_list_clashes(DatabaseHandle db, out CursorHandle cursor);
    [LibraryImport(Library)] public static partial Status rgn_snapshot_list_values(SnapshotHandle snapshot, ReadOnlySpan<byte> prefix, out CursorHandle cursor);
    [LibraryImport(Library)] public static partial Status rgn_cursor_next(CursorHandle cursor, out RawEntry entry);

    [LibraryImport(Library)] public static partial Status rgn_begin(DatabaseHandle db, out TransactionHandle tx);
    [LibraryImport(Library)] public static partial Status rgn_tx_put(TransactionHandle tx, LayerHandle layer, Position position, ReadOnlySpan<byte> data, nuint length, in Stamp stamp);
    [LibraryImport(Library)] public static partial Status rgn_tx_remove(TransactionHandle tx, LayerHandle layer, Position position);
    [LibraryImport(Library)] public static partial Status rgn_tx_get(TransactionHandle tx, LayerHandle layer, Position position, out RawChunk chunk);
    [LibraryImport(Library)] public static partial Status rgn_tx_put_value(TransactionHandle tx, ReadOnlySpan<byte> name, ReadOnlySpan<byte> data, nuint length, in Stamp stamp);
    [LibraryImport(Library)] public static partial Status rgn_tx_remove_value(TransactionHandle tx, ReadOnlySpan<byte> name);
    [LibraryImport(Library)] public static partial Status rgn_tx_get_value(TransactionHandle tx, ReadOnlySpan<byte> name, out RawChunk chunk);
    [LibraryImport(Library)] public static partial Status rgn_commit(TransactionHandle tx);
    [LibraryImport(Library)] public static partial Status rgn_commit_buffered(TransactionHandle tx);
    [LibraryImport(Library)] public static partial Status rgn_abort(nint tx);

    [LibraryImport(Library)] public static partial Status rgn_batch_new(out BatchHandle batch);
    [LibraryImport(Library)] public static partial Status rgn_batch_clear(BatchHandle batch);
    [LibraryImport(Library)] public static partial Status rgn_batch_put(BatchHandle batch, LayerHandle layer, Position position, ReadOnlySpan<byte> data, nuint length, in Stamp stamp);
    [LibraryImport(Library)] public static partial Status rgn_batch_remove(BatchHandle batch, LayerHandle layer, Position position);
    [LibraryImport(Library)] public static partial Status rgn_batch_put_value(BatchHandle batch, ReadOnlySpan<byte> name, ReadOnlySpan<byte> data, nuint length, in Stamp stamp);
    [LibraryImport(Library)] public static partial Status rgn_batch_remove_value(BatchHandle batch, ReadOnlySpan<byte> name);
    [LibraryImport(Library)] public static partial Status rgn_save(DatabaseHandle db, BatchHandle batch);
    [LibraryImport(Library)] public static partial Status rgn_unsaved(DatabaseHandle db, out ulong count);
    [LibraryImport(Library)] public static partial Status rgn_take_back(DatabaseHandle db, out BatchHandle batch);
    [LibraryImport(Library)] public static partial Status rgn_put_back(DatabaseHandle db, BatchHandle batch);

    [LibraryImport(Library)] public static partial Status rgn_snapshot(DatabaseHandle db, out SnapshotHandle snapshot);
    [LibraryImport(Library)] public static partial Status rgn_snapshot_layer(SnapshotHandle snapshot, ReadOnlySpan<byte> name, out LayerHandle layer);
    [LibraryImport(Library)] public static partial Status rgn_snapshot_get_value(SnapshotHandle snapshot, ReadOnlySpan<byte> name, out RawChunk chunk);
    [LibraryImport(Library)] public static partial Status rgn_snapshot_save_as(SnapshotHandle snapshot, ReadOnlySpan<byte> path, in RawSelection selection);
    [LibraryImport(Library)] public static partial Status rgn_checkpoint(DatabaseHandle db, ReadOnlySpan<byte> name);
    [LibraryImport(Library)] public static partial Status rgn_drop_checkpoint(DatabaseHandle db, ReadOnlySpan<byte> name);
    [LibraryImport(Library)] public static partial Status rgn_open_checkpoint(DatabaseHandle db, ReadOnlySpan<byte> name, out SnapshotHandle snapshot);
    [LibraryImport(Library)] public static partial Status rgn_open_checkpoint_at(DatabaseHandle db, ulong time, out SnapshotHandle snapshot);
    [LibraryImport(Library)] public static partial Status rgn_restore(DatabaseHandle db, SnapshotHandle snapshot, in RawSelection selection, out ulong count);
    [LibraryImport(Library)] public static partial Status rgn_revert(DatabaseHandle db, in RawSelection selection, out ulong count);
    [LibraryImport(Library)] public static partial Status rgn_keep_own(DatabaseHandle db, in RawSelection selection, out ulong count);

    [LibraryImport(Library)] public static partial Status rgn_progress_new(out ProgressHandle progress);
    [LibraryImport(Library)] public static partial Status rgn_progress_cancel(ProgressHandle progress);
    [LibraryImport(Library)] public static partial Status rgn_backup(DatabaseHandle db, ReadOnlySpan<byte> path, ProgressHandle progress);
    [LibraryImport(Library)] public static partial Status rgn_compact(DatabaseHandle db, ProgressHandle progress);
    [LibraryImport(Library)] public static partial Status rgn_verify(DatabaseHandle db, ProgressHandle progress, out ReportHandle report);
    [LibraryImport(Library)] public static partial Status rgn_report_get(ReportHandle report, nuint index, out RawDamage damage);

    [LibraryImport(Library)] public static partial Status rgn_swb_import(DatabaseHandle db, ReadOnlySpan<byte> path, ReadOnlySpan<byte> layer, out ulong fingerprint);
    [LibraryImport(Library)] public static partial Status rgn_swb_server_fingerprint(ReadOnlySpan<byte> path, uint map, out ulong fingerprint);
    [LibraryImport(Library)] public static partial Status rgn_steps_open(DatabaseHandle db, ReadOnlySpan<byte> layer, Area map, ulong fingerprint, out StepCacheHandle cache);
    [LibraryImport(Library)] public static partial Status rgn_steps_clone(StepCacheHandle cache, out StepCacheHandle clone);
    [LibraryImport(Library)] public static partial Status rgn_steps_query(StepCacheHandle cache, int x, int y, int height, out Steps steps);
    [LibraryImport(Library)] public static partial byte rgn_steps_mask(byte walkMask, byte wetMask, Mover mover);
    [LibraryImport(Library)] public static partial Status rgn_steps_preload(StepCacheHandle cache, Area area, out ulong count);
    [LibraryImport(Library)] public static partial Status rgn_steps_invalidate(StepCacheHandle cache, Area area);
    [LibraryImport(Library)] public static partial Status rgn_steps_cover(StepCacheHandle cache, Area area, out CoverHandle cover);
    [LibraryImport(Library)] public static partial Status rgn_cover_move(CoverHandle cover, Area area);

    [LibraryImport(Library)] public static partial void rgn_database_free(nint handle);
    [LibraryImport(Library)] public static partial void rgn_layer_free(nint handle);
    [LibraryImport(Library)] public static partial void rgn_cursor_free(nint handle);
    [LibraryImport(Library)] public static partial void rgn_batch_free(nint handle);
    [LibraryImport(Library)] public static partial void rgn_snapshot_free(nint handle);
    [LibraryImport(Library)] public static partial void rgn_progress_free(nint handle);
    [LibraryImport(Library)] public static partial void rgn_report_free(nint handle);
    [LibraryImport(Library)] public static partial void rgn_steps_free(nint handle);
    [LibraryImport(Library)] public static partial void rgn_cover_free(nint handle);
}
