import os
import subprocess
import sys

import pytest

from neuroevo.core import cache, threads

KERNELS = """
from neuroevo.core.kernels import kernel
from callee import inner

@kernel
def outer(x):
    return inner(x) + 1

print(outer(1))
"""


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROEVO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + b"?"])
def test_a_damaged_entry_reads_as_missing(own_cache, damage):
    cache.write("entry", b"machine code")
    assert cache.read("entry") == b"machine code"
    (own_cache / "entry").write_bytes(damage((own_cache / "entry").read_bytes()))
    assert cache.read("entry") is None


def test_a_cache_that_cannot_be_written_is_a_notice_and_no_error(own_cache, caplog):
    own_cache.write_text("a file in the folder's place")
    cache.write("entry", b"machine code")
    assert cache.read("entry") is None
    assert "NEUROEVO_CACHE" in caplog.text


def test_a_kernel_is_compiled_once_and_again_when_its_callee_changes_or_its_entry_is_damaged(own_cache, tmp_path):
    def launch(factor):
        source = f"from neuroevo.core.kernels import kernel\n@kernel\ndef inner(x):\n    return {factor} * x\n"
        (tmp_path / "callee.py").write_text(source)
        done = subprocess.run(
            [sys.executable, "-B", tmp_path / "caller.py"], capture_output=True, text=True, check=True
        )
        return int(done.stdout), "Compiling" in done.stderr

    (tmp_path / "caller.py").write_text(KERNELS)
    assert [launch(2), launch(2), launch(3)] == [(3, True), (3, False), (4, True)]
    for entry in own_cache.iterdir():
        os.truncate(entry, 100)
    assert launch(3) == (4, True)


def test_shared_work_is_all_done_once_and_a_failure_reaches_the_caller():
    done = []
    with threads.allowing(3):
        threads.share(lambda item: done.append((item, threads.allowed())), range(100))
        with pytest.raises(ZeroDivisionError):
            threads.share(lambda item: 1 / (item - 57), range(100))
    assert sorted(done) == [(item, 1) for item in range(100)]
