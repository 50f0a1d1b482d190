"""Files with no pixels, and a library that only lists them: enough for scorers whose answers are given."""

from types import SimpleNamespace

import pytest


@pytest.fixture
def listed(tmp_path):
    def listed_(*names):
        paths = [tmp_path / "photos" / name for name in names]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        status = SimpleNamespace(skipped={tmp_path / "photos" / "cut.jpg": "cut short"})
        return SimpleNamespace(paths=paths, status=lambda: status)

    return listed_


@pytest.fixture
def written(tmp_path):
    def written_(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return written_
