"""Lists the public API from rustdoc's pages: python3 .ci/api.py target/doc > docs/api.txt."""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Of the traits that the compiler implements, those that programs rely on.
AUTO_TRAITS: tuple[str, ...] = ("Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe")


def text(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>|<a [^>]*class=\"tooltip\".*?</a>", "", markup, flags=re.DOTALL)
    plain = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup)))
    return re.sub(r"(?<=\() |,? (?=\))", "", " ".join(plain.split()))


def sections(page: str) -> dict[str, str]:
    parts = re.split(r'<h2 id="([^"]*)"[^>]*class="section-header"', page)
    return dict(zip(parts[1::2], parts[2::2]))


def headers(section: str) -> Iterator[tuple[bool, str]]:
    """Each line of code, with whether it opens an impl."""
    for level, code in re.findall(r'<h([34]) class="code-header">(.*?)</h\1>', section, flags=re.DOTALL):
        yield level == "3", text(code)


def find(pattern: str, within: str) -> re.Match[str]:
    found = re.search(pattern, within, flags=re.DOTALL)
    if not found:
        raise SystemExit(f"rustdoc's pages have changed: nothing matches {pattern}")
    return found


def describe(page: str) -> Iterator[str]:
    yield text(find(r'<pre class="rust item-decl">(.*?)</pre>', page)[1])
    found = sections(page)
    methods, impl = [], ""
    for opens, code in headers(found.get("implementations", "")):
        if opens:
            impl = code if "<" in code else ""
        else:
            methods.append(f"{impl}: {code}" if impl else code)
    yield from sorted(methods)

    plain, others = [], []
    for opens, code in headers(found.get("trait-implementations", "") + found.get("foreign-impls", "")):
        simple = re.fullmatch(r"impl (\w+) for \w+", code)
        if opens:
            others.append(code)
            plain += [simple[1]] if simple else []
        elif code.startswith("type "):
            others[-1] += f" {{ {code} }}"
    for _, code in headers(found.get("synthetic-implementations", "")):
        name, bounds = find(r"^impl(?:<.*?>)? (\S+) for .*?( where .*)?$", code).groups()
        if name in AUTO_TRAITS:
            plain.append(name + ("?" if bounds else ""))
    yield from sorted(code for code in others if not re.fullmatch(r"impl \w+ for \w+|.* StructuralPartialEq .*", code))
    traits = sorted(set(plain) - {"StructuralPartialEq"})
    if traits:
        yield "is " + ", ".join(traits)


def main(docs: Path) -> None:
    print("The public API with all features. A release may add to it, and take nothing away.")
    print("A trait with a ? holds if the type's parameters allow.")
    root = docs / "regionstore"
    for link in sorted(re.findall(r'<li><a href="([\w/]+\.\w+\.html)"', (root / "all.html").read_text())):
        page = root / link
        first, *rest = describe(page.read_text(encoding="utf-8"))
        print("\n" + "::".join([*page.parent.relative_to(docs).parts, page.name.split(".")[1]]))
        print("\n".join(f"    {line}" for line in [first, *rest]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
