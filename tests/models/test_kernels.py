import subprocess
import sys
from importlib import import_module

from knndt.kernels import kernel

RELEASE = """
from typing import NamedTuple
import knndt, numpy
knndt.__version__ = {version!r}
from knndt.kernels import kernel

class {name}(NamedTuple):
    size: int

@kernel()
def double(box):
    return len(numpy.empty(2 * box.size))  # which needs Numba's runtime

print(double({name}(4)), sum(double.stats.cache_hits.values()))
"""


def test_an_upgrade_never_loads_the_kernels_of_the_release_before(tmp_path):
    def run(version, name):
        (tmp_path / "release.py").write_text(RELEASE.format(version=version, name=name))
        return subprocess.check_output([sys.executable, "-Bc", "import release"], cwd=tmp_path, text=True)

    assert [run("1.0", "Old"), run("1.0", "Old"), run("1.1", "New")] == ["8 0\n", "8 1\n", "8 0\n"]


def test_a_change_to_an_inlined_module_renames_the_cached_kernel(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source, names = tmp_path / "inlined_part.py", []
    for text in ("size = 1", "size = 1", "size = 22"):
        source.write_text(text)
        names.append(kernel(inlines=[import_module(source.stem)])(lambda: 0).py_func.__qualname__)
    assert names[0] == names[1] != names[2]
