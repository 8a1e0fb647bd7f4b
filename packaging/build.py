#!/usr/bin/env python3
"""Builds the command once, and packs it for this kind of machine.

The folder gets the command by itself, a wheel, and on Linux a .deb. There the command
is static, so one file serves every distribution. This needs Rust, a C compiler and on Linux dpkg-deb.
"""

import argparse
import base64
import gzip
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

ROOT: Path = Path(__file__).resolve().parent.parent
NAME: str = "regionstore"
SUMMARY: str = "Back up, inspect and roll back Minecraft and Luanti worlds"
MAINTAINER: str = "The regionstore developers"


class Machine(NamedTuple):
    name: str
    wheel_tags: list[str]
    debian: str | None = None


def linux(processor: str, debian: str) -> Machine:
    kinds = ["manylinux_2_17", "manylinux2014", "musllinux_1_1"]
    return Machine(f"linux-{processor}", [f"{kind}_{processor}" for kind in kinds], debian)


MACHINES: dict[str, Machine] = {
    "x86_64-unknown-linux-gnu": linux("x86_64", "amd64"),
    "aarch64-unknown-linux-gnu": linux("aarch64", "arm64"),
    "x86_64-apple-darwin": Machine("macos-x86_64", ["macosx_11_0_x86_64"]),
    "aarch64-apple-darwin": Machine("macos-arm64", ["macosx_11_0_arm64"]),
    "x86_64-pc-windows-msvc": Machine("windows-x86_64", ["win_amd64"]),
    "aarch64-pc-windows-msvc": Machine("windows-arm64", ["win_arm64"]),
}


def run(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def compile_command(target: Path, is_trial: bool) -> Path:
    flags = ["-C", "strip=symbols"]
    if platform.system() == "Linux":
        lookups = target / "lookups.o"
        target.mkdir(parents=True, exist_ok=True)
        run("cc", "-O2", "-fPIC", "-c", "packaging/lookups.c", "-o", lookups)
        # Only the last link differs, so this shares all else with an ordinary build.
        flags += ["-C", "target-feature=+crt-static", "-C", f"link-arg={lookups}"]
    elif platform.system() == "Windows":
        # A new Windows lacks Visual C++'s runtime. The C libraries have to be told too.
        os.environ["RUSTFLAGS"] = os.environ.get("RUSTFLAGS", "") + " -C target-feature=+crt-static"
    else:
        os.environ["MACOSX_DEPLOYMENT_TARGET"] = "11.0"
    build, profile = (["--all-features"], "debug") if is_trial else (["--release", "--features=cli"], "release")
    run("cargo", "rustc", *build, "--locked", "--bin", NAME, "--", *flags)
    return target / profile / (NAME + (".exe" if platform.system() == "Windows" else ""))


def licences(packages: list[dict[str, Any]]) -> str:
    """Ours, and those of all that is linked in. Each text stands once, under the crates that have it."""
    tree = run("cargo", "tree", "--locked", "--features", "cli", "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    users: dict[str, list[str]] = {}
    for package in sorted(packages, key=lambda it: (it["name"] != NAME, it["name"])):
        if (package["name"], "v" + package["version"]) in linked:
            files = sorted(Path(package["manifest_path"]).parent.iterdir())
            files = [it for it in files if it.is_file() and it.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))]
            for text in [it.read_text("utf-8", "replace") for it in files] or ["See the crate for its text."]:
                users.setdefault(text.strip(), []).append(f"{package['name']} ({package['license']})")
    if platform.system() == "Linux":
        relinking = "To link another version of it, run packaging/build.py in the source of regionstore."
        users[f"https://www.gnu.org/software/libc/ has its source and licence.\n{relinking}"] = ["glibc (LGPL-2.1-or-later)"]
    return "".join(f"==== {', '.join(names)}\n\n{text}\n\n" for text, names in users.items())


def pack_wheel(command: Path, version: str, machine: Machine, notices: str, out: Path) -> None:
    info = f"{NAME}-{version}.dist-info"
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in machine.wheel_tags)
    texts = {
        "METADATA": f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {version}\nSummary: {SUMMARY}\nLicense: MIT OR Apache-2.0\n",
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\n{tags}",
        "LICENSE": notices,
    }
    files = {f"{NAME}-{version}.data/scripts/{command.name}": command.read_bytes()}
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(out / f"{NAME}-{version}-py3-none-{'.'.join(sorted(machine.wheel_tags))}.whl", "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


def pack_deb(command: Path, version: str, architecture: str, notices: str, out: Path) -> None:
    files = {
        f"usr/bin/{NAME}": command.read_bytes(),
        f"usr/share/doc/{NAME}/copyright": notices.encode(),
        f"usr/share/bash-completion/completions/{NAME}": run(command, "completions", "bash").encode(),
        f"usr/share/zsh/vendor-completions/_{NAME}": run(command, "completions", "zsh").encode(),
        f"usr/share/fish/vendor_completions.d/{NAME}.fish": run(command, "completions", "fish").encode(),
    }
    with tempfile.TemporaryDirectory() as folder:
        run(command, "manual", folder)
        for page in Path(folder).iterdir():
            files[f"usr/share/man/man1/{page.name}.gz"] = gzip.compress(page.read_bytes(), mtime=0)
    files |= {f"usr/share/doc/{NAME}/{page.name}": page.read_bytes() for page in (ROOT / "docs").glob("*.md")}
    control = {
        "Package": NAME,
        "Version": version,
        "Architecture": architecture,
        "Maintainer": MAINTAINER,
        "Installed-Size": sum(len(content) // 1024 + 1 for content in files.values()),
        "Recommends": "ca-certificates, tzdata",
        "Section": "utils",
        "Priority": "optional",
        "Description": f"{SUMMARY}\n It keeps a server's nights in one small database, with encrypted copies elsewhere.",
    }
    files["DEBIAN/control"] = "".join(f"{name}: {value}\n" for name, value in control.items()).encode()
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder) / NAME
        for name, content in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(content)
        (tree / "usr/bin" / NAME).chmod(0o755)
        # Ubuntu's default is zstd, which Debian 11 cannot unpack.
        run("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", tree, out / f"{NAME}_{version}_{architecture}.deb")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist", help="by default, dist")
    parser.add_argument("--trial", action="store_true", help="pack the tests' slow build, to try the packing")
    arguments = parser.parse_args()
    out = arguments.folder.resolve()
    host = run("rustc", "--print", "host-tuple").strip()
    machine = MACHINES.get(host) or sys.exit(f"there are no packages for {host}; use `cargo install`")
    # Other users must be able to read what the packages install.
    os.umask(0o022)
    metadata = json.loads(run("cargo", "metadata", "--locked", "--format-version=1", "--features=cli", f"--filter-platform={host}"))
    version = next(it["version"] for it in metadata["packages"] if it["name"] == NAME)
    command = compile_command(Path(metadata["target_directory"]), arguments.trial)
    notices = licences(metadata["packages"])
    out.mkdir(parents=True, exist_ok=True)
    shutil.copy(command, out / f"{NAME}-{version}-{machine.name}{command.suffix}")
    (out / "LICENSES.txt").write_text(notices, "utf-8")
    pack_wheel(command, version, machine, notices, out)
    if machine.debian:
        pack_deb(command, version, machine.debian, notices, out)
    print(*sorted(out.iterdir()), sep="\n")


if __name__ == "__main__":
    main()
