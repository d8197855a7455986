"""What the report and the explorer share: their templates, and the plotting library that they carry."""

import zlib
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined


class Library(NamedTuple):
    packed: str
    hash: str


def packed(content: bytes) -> str:
    """For the browser's DecompressionStream. Higher levels take twice the time, and save a tenth."""
    return b64encode(zlib.compress(content, 3)).decode()


def script_hash(code: bytes) -> str:
    """As a Content-Security-Policy names a script."""
    return f"sha256-{b64encode(sha256(code).digest()).decode()}"


@cache
def library() -> Library:
    """BokehJS. Importing Bokeh is slow, and only these two files of it are needed."""
    spec = find_spec("bokeh")
    folder = Path(str(spec and spec.origin)).parent / "server/static/js"
    code = b"\n".join((folder / name).read_bytes() for name in ("bokeh.min.js", "bokeh-api.min.js"))
    return Library(packed(code), script_hash(code))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("knndt.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(library=library, script_hash=script_hash)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
