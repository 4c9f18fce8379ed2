import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    "quickstart": ([], r"KernelICA \+ GaussianNB +0\.(8[5-9]|9)"),
    "grid_search": ([], "'max_parents': 4"),
    "classify": ([], r"0\.9\d+  KernelICA"),
    "pictures": ([], "alarm.png"),
    "reproduce_ekga": (["--quick"], r"(?s)asia \| MMHC \| 0\..*ekga-convergence.png"),
    "reproduce_kica": (
        ["--quick"],
        r"(?s)Could not get sonar.*breast_cancer \| 0\.9.*kica-roc.png",
    ),
    "benchmark_peers": (["asia-200", "--only", "skbn hill", "MIIC"], r"pyAgrum MIIC \| \d"),
    "benchmark_structure": (["--quick"], r"pgmpy \| \d"),
    "benchmark_classification": (["--quick"], r"HSIC \| 0\.0"),
}
PAGES = [
    path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in path.read_text("utf-8")
]
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_examples_run(path, monkeypatch, capsys):
    arguments, expected = EXAMPLES[path.stem]
    monkeypatch.setattr(sys, "argv", [str(path), *arguments])
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out + str(list(Path().rglob("*.png"))))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_the_manuals_code_runs(page):
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(compile(block, str(page), "exec"), namespace)
    assert len(namespace) > 1
