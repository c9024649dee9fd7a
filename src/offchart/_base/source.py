"""Where an input came from."""

from dataclasses import dataclass, field

from offchart._base.reading import Reading


@dataclass(frozen=True)
class Source:
    """An input's name for messages, the SHA-256 of its bytes if it is a file, and its options."""

    name: str
    sha256: str | None = None
    reading: Reading = field(default_factory=Reading)
