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
    "plot_alarm": ([], r"F1: 0\.[89]"),
    "plot_classifiers": ([], r"0\.9\d+  KernelICA"),
    "plot_edge_strength": ([], r"either"),
    "plot_effect": ([], r"mean +-1\.\d+"),
    "plot_grid_search": ([], r"(?s)': 300.*Log loss 0\.[012]"),
    "plot_kernel_features": ([], r"(?s)0\.[4-7]\d  GaussianNB.*(0\.9\d|1\.00)  Conditional"),
    "plot_prediction": ([], r"rows: 0\.[3-5]"),
    "plot_survey": ([], r"party +vote|vote +party"),
    "plot_synthetic": ([], r"(?s)mean concavity is (at most|less than) worst.*copied +0\.0\n"),
    "compiling": (["--quick"], r"installed \| \d"),
    "tuning": (
        ["--quick", "paper", "classifier"],
        r"(?s)ci_threshold \| -?\d.*augmented \| -?0\.",
    ),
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
        r"Dole +0\.[6-9].*Clinton\n.*Dole\n",
        lambda page: page.network.sample(5, 0).dtypes.equals(page.survey.dtypes),
    ),
    "structure": (
        r"(\('smoke', 'lung'\)|\('lung', 'smoke'\)).*population_size",
        lambda page: (
            ("asia", "tub") in page.learner.dag_.edges and not page.bootstrap.dag_.degree("coin")
        ),
    ),
    "networks": (
        r"lung\nyes +0\.[5-7].*\n0\.666\d+ 0\.5\n.*lower +upper",
        lambda page: len(page.network.edges) >= 7,
    ),
    "continuous": (
        r"mean +14\.[45].*mean +(79|80)\..*\(intercept\).*mean +1\d\d.*std",
        lambda page: page.learner.network_.bin_edges["age"][1:-1].tolist() == [40, 60],
    ),
    "tables": (
        r"Barolo.*\n\('price_before',\) \('rain_before',\)",
        lambda page: not page.learner.dag_.has_edge("price", "rain"),
    ),
    "imputing": (
        r"slope (9|10)\.\d+, standard error 0\.[67]",
        lambda page: not page.completed[0].equals(page.completed[1]),
    ),
    "synthetic": (
        r"town fixes region.*arrival is before departure.*bill = room \+ extras.*auc +0\.[56]",
        lambda page: (page.synthetic["arrival"] < page.synthetic["departure"]).all(),
    ),
    "prediction": (
        r"^0\.[89]\d+\n.*\n0\.[89]\d+\n.*'proline'",
        lambda page: page.changes.abs().mean().idxmax() in ("bmi", "s5"),
    ),
    "effects": (
        r"mean +-1\.\d+ +-1\.\d+ +-[01]\.\d+",
        lambda page: page.checks.robustness_value > 0.1 > page.checks.balance.max(axis=None),
    ),
    "knowledge": (
        r"rain -- wet.*rain -> wet\n\[0\.[37], 0\.[37]\].*\n0\.41666\d+\n",
        lambda page: page.model.network_.parents["A"] == ("diagnosis",),
    ),
    "kernel-features": (
        r"^0\.9[34]\d+\n(0\.9[5-9]\d+\n){3}True\n.*kernelica__gamma",
        lambda page: page.model.fit(page.X, page.y).score(page.X, page.y) > 0.95,
    ),
}
SCRIPTS = sorted([*ROOT.glob("examples/*.py"), *ROOT.glob("examples/benchmarks/*.py")])
PAGES = [
    path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/guide/*.md"))]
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
