using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

internal static class HeaderTests
{
    private static readonly string Header =
        Regex.Replace(File.ReadAllText(Path.Join(AppContext.BaseDirectory, "regionstore.h")), "//.*", "");

    private static readonly Type Calls = typeof(Database).Assembly.GetType("RegionStore.Native.Calls")!;

    public static void EveryImportIsInTheHeaderAndTheLibraryWithAsManyArguments()
    {
        Marshal.PrelinkAll(Calls);
        var imports = Calls.GetMethods(BindingFlags.Public | BindingFlags.Static);
        foreach (var import in imports)
        {
            var declared = Regex.Match(Header, $@"\b{import.Name}\((.*?)\);", RegexOptions.Singleline);
            var arguments = Regex.Replace(declared.Groups[1].Value, @"\(.*?\)", "");
            var count = arguments == "void" ? 0 : arguments.Split(',').Length;
            Check(declared.Success && count == import.GetParameters().Length, import.Name);
        }
        Check(imports.Length > 70 && Header.Contains($"RGN_ABI_VERSION {Calls.GetField("AbiVersion")!.GetValue(null)}"));
    }

    public static void TheStatusesAreTheHeaders()
    {
        var declared = Regex.Matches(Header, @"RGN_(\w+) = (-?\d+),")
            .Select(match => $"{match.Groups[1].Value.Replace("_", "")} {match.Groups[2].Value}");
        var ours = Enum.GetValues<Status>().Select(status => $"{status.ToString().ToUpperInvariant()} {(int)status}");
        Check(declared.ToHashSet().SetEquals(ours));
    }
}
