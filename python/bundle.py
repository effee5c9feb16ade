"""Makes an installed tree fit for a wheel, which has no links and can count on few libraries.

Usage: bundle.py PREFIX
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every Linux has these, and numpy's wheels count on them too.
SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-|libc\.musl")


def replace_links(folder: Path) -> None:
    """A library takes the name that programs load, and a script tells the linker that name."""
    for link in [path for path in folder.rglob("*") if path.is_symlink()]:
        target = link.readlink()
        if link.suffix == ".so":
            link.unlink()
            link.write_text(f"INPUT({target})\n")
        else:
            (link.parent / target).replace(link)


def is_binary(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


def foreign_libraries(binaries: list[Path]) -> dict[str, Path]:
    listed = subprocess.check_output(["ldd", *binaries], text=True)
    own = {path.name for path in binaries}
    found = re.findall(r"(\S+) => (/.*) \(", listed)
    return {name: Path(path) for name, path in found if not SYSTEM.match(name) and name not in own}


def copy_licence(library: Path, to: Path) -> None:
    """Where Debian's tools can tell which it is."""
    if shutil.which("dpkg-query"):
        query = ["dpkg-query", "--search", f"*/{library.resolve().name}"]
        package = subprocess.run(query, capture_output=True, text=True).stdout.split(":")[0]
        if (licence := Path("/usr/share/doc", package, "copyright")).exists():
            to.mkdir(exist_ok=True)
            shutil.copyfile(licence, to / package)


def bundle(prefix: Path) -> None:
    replace_links(prefix)
    binaries = list(filter(is_binary, prefix.rglob("*")))
    folder = prefix / "lib"
    renamings = []
    # Under its usual name, a copy would also be given to any other module that wants that library.
    for name, library in foreign_libraries(binaries).items():
        private = name.replace("lib", "libtufa-", 1)
        binaries.append(shutil.copyfile(library, folder / private))
        subprocess.run(["patchelf", "--set-soname", private, folder / private], check=True)
        renamings += ["--replace-needed", name, private]
        copy_licence(library, prefix / "licenses")
    for path in binaries:
        search = f"$ORIGIN:$ORIGIN/{os.path.relpath(folder, path.parent)}"
        for change in filter(None, [renamings, ["--set-rpath", search]]):
            subprocess.run(["patchelf", *change, path], check=True)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]))
