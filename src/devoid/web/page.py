"""The page's files, with the token written into every link between them."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Page:
    def __init__(self, token: str) -> None:
        folder = files("devoid.web") / "static"
        self.files = {
            file.name: (file.read_bytes(), media_type)
            for file in folder.iterdir()
            if (media_type := _TYPES.get(file.name.rpartition(".")[2]))
        }
        # A module's imports do not inherit its query string, so an import map adds the token.
        imports = json.dumps({"imports": {f"/static/{n}": f"/static/{n}?token={token}" for n in self.files}})
        self.html = Template((folder / "index.html").read_text("utf-8")).substitute(
            token=token, imports=imports
        )
        digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
        self.policy = (
            f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; img-src 'self'; "
            "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            "require-trusted-types-for 'script'"
        )
