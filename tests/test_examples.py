import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from matplotlib import pyplot
from sklearn.datasets import load_wine

from skbn.exceptions import SkbnWarning

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    "quickstart": (
        [],
        r"(?s)Dole +0\.[6-9].*F1 is 0\.[89].*ICA \+ GaussianNB +accuracy 0\.9.*election",
    ),
    "grid_search": ([], r"(?s)': 300.*Log loss 0\.[012].*Edges of wine.*\('"),
    "compiling": (["--quick"], r"installed \| \d"),
    "tuning": (
        ["--quick", "paper", "classifier"],
        r"(?s)ci_threshold \| -?\d.*augmented \| -?0\.",
    ),
    "classify": ([], r"0\.9\d+  KernelICA"),
    "pictures": ([], "alarm.png"),
    "reproduce_ekga": (["--quick"], r"(?s)asia \| MMHC \| 0\..*ekga-convergence.png"),
    "reproduce_kica": (
        ["--quick"],
        r"(?s)Could not get sonar.*breast_cancer \| 0\.9.*kica-roc.png",
    ),
    "additive": (["--quick"], r"(?s)iris \| 0\.[78].*curved \|.* 0\.[89]"),
    "defaults": (["--quick"], r"(?s)iris \| 0\.9.*iris \| -\d.*iris \| 0\..* of "),
    "imputing": (["--quick"], r"(?s)iris \| [01]\.\d.*iris \| [01]\.\d"),
    "questions": (["--quick"], r"(?s)iris \| 0\.[78].*iris \| 0\.[2-6]"),
    "effects": (["--quick"], r"a randomised trial \| 0\.200 \| 0\.[0-3]"),
    "knowledge": (["--quick"], r"(?s)child \| bins \|.* 0\.9.*alarm \| bins"),
    "time_limits": (["--quick"], r"(?s)Alarm.* 0\.[3-9]\d+ \|.*XML"),
    "gaussian": (["--quick"], r"(?s)20/2 \| (0\.9|1\.0).*30 \| 1000 \| skbn"),
    "inference": (["--quick"], r"(?s)alarm \|.*e-1\d \|.*survey \| 2000"),
    "peers": (["asia-200", "--only", "skbn hill", "MIIC"], r"pyAgrum MIIC \| \d"),
    "probabilities": (["--quick"], r"(?s)default \| 0\.9.*1000 \| [01]\.\d+"),
    "real_tables": (["--quick"], r"asia \| by wave \| 0\.\d+ \| 0\.000"),
    "structure": (["--quick"], r"pgmpy \| \d"),
    "classification": (["--quick"], r"HSIC \| 0\.0"),
}
# For each page of the manual: a pattern of what it prints, and a test of what it leaves behind.
CLAIMS = {
    "README": (
        r"Dole +0\.[6-9].*': 300.*kernelica__gamma",
        lambda page: "PID" in page.bn.network_.markov_blanket("vote"),
    ),
    "first-network": (
        r"Dole +0\.[6-9].*'Clinton': 0\.5, 'Dole': 0\.5.*Clinton\n.*Dole\n$",
        lambda page: page.tables.bin_edges["age"][1:-1].tolist() == [30, 45, 65],
    ),
    "structure": (
        r"\('smoke', 'lung'\)|\('lung', 'smoke'\)",
        lambda page: (
            ("asia", "tub") in page.learner.dag_.edges and not page.bootstrap.dag_.degree("coin")
        ),
    ),
    "networks": (
        r"lung\nyes +0\.[5-7].*\n0\.666\d+ 0\.5\n.*lower +upper",
        lambda page: len(page.network.edges) >= 7,
    ),
    "gaussian": (
        r"(?s)\(intercept\).*mean +1\d\d.*std",
        lambda page: (
            page.network.query("target", {"bmi": 30})["mean"] > page.patients["target"].mean()
        ),
    ),
    "additive": (
        r"0\.05 +\d+.*0\.95 +[23]\d\d.*mean +14\.[45].*mean +(79|80)\..*\n2\d\.\d+ 0\.\d+\n$",
        lambda page: not (page.network.sample(50, 0)["target"] % 1).any(),
    ),
    "tables": (
        r"Barolo.*\n\('price_before',\) \('rain_before',\)",
        lambda page: not page.learner.dag_.has_edge("price", "rain"),
    ),
    "prediction": (
        r"^0\.[89]\d+\n26\.\d+ 0\.\d+\n",
        lambda page: page.changes.abs().mean().idxmax() in ("bmi", "s5"),
    ),
    "effects": (
        r"mean +-1\.\d+ +-1\.\d+ +-[01]\.\d+",
        lambda page: page.checks.robustness_value > 0.1 > page.checks.balance.max(axis=None),
    ),
    "knowledge": (
        r"rain -- wet.*rain -> wet\n\[0\.[37], 0\.[37]\].*\n0\.41666\d+\n.*yes +0\.82",
        lambda page: (page.scores > -1).all(),
    ),
    "pictures": (r"^CPDAG: \d directed.* -- ", lambda page: page.display.undirected_),
    "classification": (
        r"^0\.[89]\d+\n.*'proline'",
        lambda page: page.pipeline[0].get_support().sum() < 13,
    ),
    "tuning": (
        r"^\{'continuous_model': 'additive'\}\n.*': 300.*kernelica__gamma",
        lambda page: page.search.best_score_ > page.search.cv_results_["mean_test_score"][0],
    ),
    "kernel-features": (
        r"^0\.9[34]\d+\n(0\.9[5-9]\d+\n){3}-0\.[12]\d+\nTrue\n$",
        lambda page: page.model.fit(page.X, page.y).score(page.X, page.y) > 0.95,
    ),
}
SCRIPTS = sorted([*ROOT.glob("examples/*.py"), *ROOT.glob("examples/benchmarks/*.py")])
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
    monkeypatch.syspath_prepend(ROOT / "examples" / "benchmarks")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_examples_run(path, monkeypatch, capsys):
    arguments, expected = EXAMPLES[path.stem]
    monkeypatch.setattr(sys, "argv", [str(path), *arguments])
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out + str(list(Path().rglob("*.png"))))


def test_the_classification_benchmark_reads_mixed_tables(tmp_path, monkeypatch, capsys):
    frame = load_wine(as_frame=True).frame.sample(frac=1, random_state=0)
    frame = frame.assign(hue=frame["hue"].mask(frame["ash"] > 2.7), ash=["pale", "dark"] * 89)
    (tmp_path / "others").mkdir()
    for name in "hr.csv", "others/cellar.csv":
        frame.to_csv(tmp_path / name, index=False)
    path = str(ROOT / "examples/benchmarks/classification.py")
    monkeypatch.setattr(sys, "argv", [path, "thirteen", "others", "--data", str(tmp_path)])
    runpy.run_path(path, run_name="__main__")
    assert re.search(r"(?s)hr \| 0\.9\d+ / 0\..*cellar \| 0\.9", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_the_manuals_code_shows_what_its_text_says(page, capsys, recwarn):
    (expected, holds), namespace = CLAIMS[page.stem], {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(compile(block, str(page), "exec"), namespace)
    assert re.search(expected, capsys.readouterr().out, re.DOTALL)
    assert holds(SimpleNamespace(**namespace))
    if page.stem in ("README", "first-network"):
        assert not [str(w.message) for w in recwarn if issubclass(w.category, SkbnWarning)]
