"""Folders as dicts. A key that ends in / is a folder, and a value that starts with -> a link."""

import os


def write_tree(top, entries):
    """A list of paths stands for files that hold their own paths."""
    top.mkdir(parents=True, exist_ok=True)
    for name in entries:
        content = entries[name] if isinstance(entries, dict) else name
        path = top / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if content.startswith("->"):
            path.symlink_to(content[2:])
        elif not name.endswith("/"):
            path.write_text(content)
    return top


def read_tree(top):
    """A folder is listed only if it is empty."""
    entries = {}
    for folder, folders, files in os.walk(top):
        for path in (top / folder / name for name in folders + files):
            name = str(path.relative_to(top))
            if path.is_symlink():
                entries[name] = f"->{path.readlink()}"
            elif path.is_file():
                entries[name] = path.read_text()
            elif not any(path.iterdir()):
                entries[name + "/"] = ""
    return entries
