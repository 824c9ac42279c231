"""Writing a file so that an interruption leaves the earlier one whole."""

import os
from pathlib import Path

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, content: str | bytes) -> None:
    """Write beside `path`, then swap the new file in. Text is written as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    if Path(path).exists() and not Path(path).is_file():  # /dev/stdout must not be replaced
        Path(path).write_bytes(data)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
