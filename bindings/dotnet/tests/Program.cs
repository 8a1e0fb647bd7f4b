// Runs each public method of the classes whose names end in Tests, in an empty folder of its own.
// There is no test framework, so that no package has to be fetched.

using System.Reflection;

var (root, failures) = (Directory.CreateTempSubdirectory("regionstore-"), 0);
var tests = Assembly.GetExecutingAssembly().GetTypes()
    .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
    .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
    .ToList();
foreach (var test in tests)
{
    Environment.CurrentDirectory = root.CreateSubdirectory(test.Name).FullName;
    try
    {
        test.CreateDelegate<Action>()();
        Console.WriteLine($"ok {test.Name}");
    }
    catch (Exception error)
    {
        Console.WriteLine($"FAILED {test.Name}: {error}");
        failures++;
    }
}
Environment.CurrentDirectory = AppContext.BaseDirectory;
root.Delete(recursive: true);
return failures == 0 && tests.Count > 0 ? 0 : 1;
