"""What only a fresh interpreter can show: imports, the compile cache, and limits under a cap."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import skbn

FIT = """
import sys
from numba.core import event
import skbn
with event.install_recorder("numba:compile") as compiled:
    frame = skbn.datasets.sample_network("child", 300, random_state=0)[0].astype(str)
    edges = skbn.EKGABNStructureEstimator(random_state=0).fit(frame).network_.edges
from skbn._kernels.gaussian import conditioning, families, reinsertion
assert not conditioning.condition_rows.overloads and not families.score_families.overloads
assert not reinsertion.grow_families.overloads
print(len(compiled.buffer), "pgmpy" in sys.modules, "matplotlib" in sys.modules, edges, sep="\\n")
"""


def run(code, *arguments, cwd=None, **environment):
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(
        command, env=os.environ | environment, cwd=cwd, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert "compiling" not in done.stderr  # a log is no terminal
    return done.stdout


def test_a_second_process_compiles_nothing_imports_little_and_agrees():
    first, second = (run(FIT, PYTHONHASHSEED=seed).splitlines() for seed in "12")
    assert second == ["0", "False", "False", first[-1]]


EVERYTHING = """
import warnings, numpy as np, skbn
warnings.simplefilter("error", RuntimeWarning)
warnings.simplefilter("ignore", skbn.exceptions.SkbnWarning)
frame = skbn.datasets.sample_network("child", 60, random_state=0)[0].iloc[:, :12]
numbers = skbn.datasets.make_gaussian_network(3, 2, 0).sample(60, 0)
mixed, rng = numbers.join(frame.iloc[:, :2]), np.random.default_rng(0)
for table, weights, options in [
    (frame, None, {}),
    (frame.iloc[:, :4], rng.random(60) * 2, {"criterion": "bdeu"}),
    (frame.iloc[:, :4].mask(rng.random((60, 4)) < 0.1), None, {}),
    (numbers, None, {"continuous_model": "gaussian"}),
    (mixed, None, {"continuous_model": "gaussian"}),
    (mixed, None, {"continuous_model": "additive"}),
]:
    learner = skbn.EKGABNStructureEstimator(random_state=0, population_size=2, **options)
    learner.fit(table, sample_weight=weights)
    print(learner.score_, learner.score(table[:4].mask(np.eye(4, table.shape[1]) > 0)))
"""


def test_the_kernels_give_the_same_results_as_python():
    compiled, interpreted = (run(EVERYTHING, NUMBA_DISABLE_JIT=flag).split() for flag in "01")
    assert list(map(float, interpreted)) == pytest.approx(list(map(float, compiled)), rel=1e-6)


COMPILE = "from skbn.__main__ import main; main(['compile', %r])"


def test_the_compile_command_leaves_nothing_to_compile():
    assert "cached in" in run(COMPILE % "bins", TQDM_DISABLE="1")
    assert run(FIT).splitlines()[0] == "0"


@pytest.mark.parametrize(
    ("part", "environment", "message"),
    [("bin", {}, "choose from bins"), ("ica", {"NUMBA_DISABLE_JIT": "1"}, "Nothing is compiled")],
)
def test_the_compile_command_says_why_it_cannot(part, environment, message):
    with pytest.raises(AssertionError, match=message):
        run(COMPILE % part, **environment)


# One small kernel, which compiles at once.
KERNEL = """
import numpy as np, skbn
from skbn._kernels.columns import add_tokens
sums = np.zeros(1, np.uint64)
add_tokens(np.zeros(1, np.int16), np.full(1, 7, np.uint64), sums)
print(skbn.__file__, sums[0], len(add_tokens.stats.cache_misses))
"""
FULL_DISK = """
import resource, signal, skbn
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
"""
AT_A_TERMINAL = """
import io, sys
class Terminal(io.StringIO):
    isatty = lambda self: True
sys.stderr = Terminal()
"""


def run_kernel(before="", after="", **options):
    """Return the path of skbn, and what was printed from the number of compilations on."""
    source, result, rest = run(before + KERNEL + after, **options).split(maxsplit=2)
    assert result == "7"
    return Path(source), rest.strip()


def copy_package(folder):
    shutil.copytree(
        Path(skbn.__file__).parent, folder / "skbn", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_a_terminal_is_told_of_compiling_once_and_an_emptied_cache_mends_itself(tmp_path):
    def run_at_a_terminal():
        another = "add_tokens(np.zeros(1, np.int8), sums, sums); print(sys.stderr.getvalue())"
        return run_kernel(AT_A_TERMINAL, another, NUMBA_CACHE_DIR=str(tmp_path))[1].splitlines()

    n_compiled, notice = run_at_a_terminal()
    assert n_compiled == "1"
    assert "compiling" in notice
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(b"")
    assert run_at_a_terminal() == ["1", notice]
    assert run_at_a_terminal() == ["0"]


@pytest.mark.skipif(sys.platform != "linux", reason="A limit on file size stands in for the disk.")
def test_a_full_disk_costs_only_the_cache(tmp_path):
    assert run_kernel(FULL_DISK, NUMBA_CACHE_DIR=str(tmp_path))[1] == "1"
    assert not list(tmp_path.rglob("*.nbc"))
    with pytest.raises(AssertionError, match="could not be saved"):
        run(FULL_DISK + COMPILE % "ica", NUMBA_CACHE_DIR=str(tmp_path))


# The index is far smaller than the code, so it is written and the code is not.
NEARLY_FULL_DISK = FULL_DISK.replace("(10, 10)", "(4000, 4000)")
OTHER_TYPES = KERNEL.replace("np.int16", "np.int64")


@pytest.mark.skipif(sys.platform != "linux", reason="A limit on file size stands in for the disk.")
def test_after_a_full_disk_no_process_loads_the_code_for_other_types(tmp_path):
    run(OTHER_TYPES, NUMBA_CACHE_DIR=str(tmp_path))
    for index in tmp_path.rglob("*.nbi"):
        index.unlink()  # so that the next entry gets the name of that code's file
    assert run_kernel(NEARLY_FULL_DISK, NUMBA_CACHE_DIR=str(tmp_path))[1] == "1"
    assert run_kernel(NUMBA_CACHE_DIR=str(tmp_path))[1] == "1"


NEWER_NUMBA = """
import sys, numba
numba.version_info = numba.version_info._replace(short=(9, 9))
for private in "cache", "pipeline", "lowering":
    sys.modules[f"skbn._kernels.{private}"] = None  # so that importing it fails
"""


def test_a_numba_that_was_not_tested_gets_only_public_options_and_its_own_cache(tmp_path):
    options = "print(*[name for name in add_tokens.targetoptions if name.startswith(('_', 'no_'))])"
    for n_compiled in "10":
        assert run_kernel(NEWER_NUMBA, options, NUMBA_CACHE_DIR=str(tmp_path))[1] == n_compiled


READ_ONLY = """
import tempfile
def refuse(**options):
    raise PermissionError
tempfile.TemporaryFile = refuse  # how numba tries a folder; permissions would not stop root
"""


def test_a_cache_that_was_filled_in_advance_is_read_though_it_cannot_be_written(tmp_path):
    copy_package(tmp_path)
    assert run_kernel(READ_ONLY, cwd=tmp_path, NUMBA_CACHE_DIR="")[1] == "1"
    assert not list(tmp_path.rglob("*.nbc"))
    assert run_kernel(cwd=tmp_path, NUMBA_CACHE_DIR="")[1] == "1"
    (tmp_path / "skbn" / "_kernels" / "columns.py").touch()
    assert run_kernel(READ_ONLY, cwd=tmp_path, NUMBA_CACHE_DIR="")[1] == "0"


def test_two_processes_can_compile_into_one_cache_at_once(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: run_kernel(NUMBA_CACHE_DIR=str(tmp_path)), range(2)))
    assert run_kernel(NUMBA_CACHE_DIR=str(tmp_path))[1] == "0"


@pytest.mark.skipif(sys.platform != "linux", reason="The user's cache is elsewhere.")
@pytest.mark.parametrize("home_is_writable", [True, False])
def test_a_read_only_install_works(tmp_path, home_is_writable):
    copy_package(tmp_path)
    # A file in a folder's place blocks even root, whom permissions do not.
    for package in (tmp_path / "skbn" / "_kernels").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    if not home_is_writable:
        (tmp_path / "home").touch()
    home = str(tmp_path / "home")
    source, _ = run_kernel(cwd=tmp_path, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="")
    assert source.is_relative_to(tmp_path)
    assert bool(list(tmp_path.rglob("*.nbc"))) == home_is_writable
    if not home_is_writable:
        with pytest.raises(AssertionError, match="no cache to fill"):
            run(COMPILE % "ica", cwd=tmp_path, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="")


PAST_THE_LIMITS = """
import gzip, itertools, resource, sys
import numpy as np, pandas as pd, pytest
from skbn import *
from skbn import exceptions

pairs = list(itertools.combinations(range(40), 2))
tangle = BayesianNetwork(
    {pair: pair for pair in pairs},
    states=dict.fromkeys([*range(40), *pairs], (0, 1)),
    tables=dict.fromkeys(range(40), (0.5, 0.5)) | dict.fromkeys(pairs, np.full((4, 2), 0.5)),
)
tangle.posteriors(dict.fromkeys(range(40), 0))
K2StructureEstimator().fit(np.eye(3))
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, in_use + 2**30))

def refused(message, function, *arguments):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
    print("refused")

def load(text):
    with open(sys.argv[1], "wb") as file:
        file.write(text if isinstance(text, bytes) else text.encode())
    return BayesianNetwork.load(sys.argv[1])

fit = EKGABNStructureEstimator().fit
refused("'id' has 1,000,000 states", fit, pd.DataFrame({"id": pd.Categorical(np.arange(10**6))}))
refused("10,001 columns", fit, np.zeros((2, 10_001)))
wide = np.random.default_rng(0).integers(9000, size=(50_000, 2))
joined = K2StructureEstimator(required_edges=[("x0", "x1")], continuous=None)
refused("33,554,432 probabilities", joined.fit, wide)
with pytest.warns(exceptions.ApproximationWarning):
    tangle.query(0, dict.fromkeys(pairs, 0))
refused("33,554,432 joint states", tangle.query, list(range(40)))
refused("low_rank", KernelICA(eigen_solver="exact").fit, np.arange(2e5).reshape(-1, 2))
refused("256 MiB", load, gzip.compress(b" " * 2**24) * 200)
refused("never closed", load, "variable " + "/* " * 10**6)
refused("never closed", load, "variable a { " + "property " * 10**6)
refused("at least one variable", load, "variable " * 10**6)
refused("no network has", load, '{"a":' * 10**6)
refused("4,194,304 elements", load, "<BIF>" + "<a/>" * 2**22)
laughs = "".join('<!ENTITY e%d "%s">' % (i + 1, f"&e{i};" * 10) for i in range(11))
refused("entity 'e0'", load, f'<!DOCTYPE BIF [<!ENTITY e0 "ha">{laughs}]><BIF>&e11;</BIF>')
nodes = "".join(f'node v{i} {{ states = ("a" "b"); }}' for i in range(33))
family = "potential (v0 | " + " ".join(f"v{i}" for i in range(1, 33))
refused("33,554,432 probabilities", load, f"net {{}} {nodes} {family}) {{ data = (1 0); }}")
names, binary = [f"v{i}" for i in range(32)], "{type discrete[2]{a,b};}"
roots = "".join(f"variable {v} {binary} probability({v}){{table .5 .5;}}" for v in names)
head = f"{roots} variable c {binary} probability(c|{','.join(names)}"
refused("0 of its 4294967296 rows", load, head + "){}")
refused("needs 8589934592 values", load, head + "){table 1 0;}")
refused("33,554,432 probabilities", load(head + "){default 1 0;}").to_pgmpy)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The memory cap needs /proc.")
def test_past_the_limits_comes_a_refusal_within_a_gigabyte(tmp_path):
    output = run(PAST_THE_LIMITS, str(tmp_path / "file"), OPENBLAS_NUM_THREADS="1")
    assert output.split() == ["refused"] * PAST_THE_LIMITS.count("\nrefused(")
