using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace RegionStore.Native;

/// <summary>Turns strings, statuses and cursors from one side's form into the other's.</summary>
internal static class Crossing
{
    // Replacing half a surrogate pair, or stopping at a NUL, would give two names one meaning.
    private static readonly UTF8Encoding Strict = new(false, throwOnInvalidBytes: true);

    public static byte[] Utf8(string text, [CallerArgumentExpression(nameof(text))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(text, name);
        return text.Contains('\0')
            ? throw new ArgumentException("A name or path cannot contain NUL.", name)
            : Strict.GetBytes(text + '\0');
    }

    public static string? Text(nint utf8) => Marshal.PtrToStringUTF8(utf8);

    /// <summary>Throws for a failure. Otherwise says whether there was something.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static bool Check(Status status) => status < 0 ? throw Failure(status) : status == Status.Ok;

    /// <summary>Must come before this thread's next call, which may replace the message.</summary>
    public static unsafe RegionStoreException Failure(Status status) =>
        new(status, Text((nint)rgn_error_message())!);

    public static void CheckAbi()
    {
        if (rgn_abi_version() is var version and not AbiVersion)
        {
            throw new NotSupportedException(
                $"The C library has ABI version {version} and this package needs {AbiVersion}. Take both from one release.");
        }
    }

    public delegate Status OpenCursor(out CursorHandle cursor);

    public static IEnumerable<T> Walk<T>(OpenCursor open, Func<RawEntry, T> read)
    {
        Check(open(out var cursor));
        using (cursor)
        {
            while (Check(rgn_cursor_next(cursor, out var entry)))
            {
                yield return read(entry);
            }
        }
    }
}
