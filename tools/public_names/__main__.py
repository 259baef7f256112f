from pathlib import Path

from tools import public_names


def _write(files: dict[Path, str]) -> None:
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    _write(public_names.files())

    # These import the package, which works only once its lists are up to date.
    from tools.public_names import commands, reference

    _write(reference.files() | commands.files())
