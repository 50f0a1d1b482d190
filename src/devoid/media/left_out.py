"""What an answer about a folder does not cover, so that it can always be said."""

from collections import Counter
from dataclasses import dataclass, field, fields

from devoid.system import counted

_MOST_KINDS = 6


@dataclass
class LeftOut:
    """Counts of files."""

    unreadable: int = 0
    in_the_cloud: int = 0  # placeholders, which are never downloaded
    excluded: int = 0
    excluded_folders: int = 0  # which are not opened
    raw_twins: int = 0
    other: Counter[str] = field(default_factory=Counter)  # by suffix, such as ".txt" or ""
    thin: int = 0  # clips that are too long for each second to be looked at
    globs: list[str] = field(default_factory=list)  # the exclusions in force

    def __add__(self, other: "LeftOut") -> "LeftOut":
        return LeftOut(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))

    def __str__(self) -> str:
        """A sentence or two, and empty if nothing is left out."""
        amounts = {"file": self.excluded, "folder": self.excluded_folders}
        excluded = " and ".join(counted(count, noun) for noun, count in amounts.items() if count)
        kinds = [f"{count:,} {suffix or 'without a suffix'}" for suffix, count in self.other.most_common()]
        kinds[_MOST_KINDS:] = ["and more"] * (len(kinds) > _MOST_KINDS)
        parts = [
            self.unreadable and counted(self.unreadable, "unreadable file"),
            self.in_the_cloud and f"{counted(self.in_the_cloud, 'file')} only in the cloud",
            excluded and f"{excluded} excluded by {', '.join(dict.fromkeys(self.globs))}",
            self.raw_twins and f"{counted(self.raw_twins, 'RAW file')} beside a JPEG or HEIC",
            kinds and f"other kinds ({', '.join(kinds)})",
        ]
        listed = "; ".join(str(part) for part in parts if part)
        thin = f"Sampled thinly: {counted(self.thin, 'long clip')}."
        return " ".join([f"Left out: {listed}."] * bool(listed) + [thin] * bool(self.thin))
