import subprocess
import sys

RELEASE = """
from typing import NamedTuple
import knndt
knndt.__version__ = {version!r}
from knndt.kernels import kernel

class {name}(NamedTuple):
    size: int

@kernel()
def double(box):
    return 2 * box.size

print(double({name}(4)), sum(double.stats.cache_hits.values()))
"""


def test_an_upgrade_never_loads_the_kernels_of_the_release_before(tmp_path):
    def run(version, name):
        (tmp_path / "release.py").write_text(RELEASE.format(version=version, name=name))
        return subprocess.check_output([sys.executable, "-Bc", "import release"], cwd=tmp_path, text=True)

    assert [run("1.0", "Old"), run("1.0", "Old"), run("1.1", "New")] == ["8 0\n", "8 1\n", "8 0\n"]
