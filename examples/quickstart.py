"""Ask a network about a real survey, recover a published one, and help naive Bayes."""

import time
from importlib.util import find_spec
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from statsmodels.datasets import anes96

from skbn import EKGABNStructureEstimator, KernelICA, datasets, metrics
from skbn.plot import NetworkDisplay

print("1. A real table: 944 answers to the 1996 American National Election Study\n")
survey = anes96.load_pandas().data[["age", "educ", "income", "TVnews", "selfLR", "PID", "vote"]]
survey = survey.rename(columns={"selfLR": "left_right", "PID": "party"})
survey["party"] = survey["party"].map(dict(enumerate(3 * ["Dem"] + ["neither"] + 3 * ["Rep"])))
survey["vote"] = survey["vote"].map({0: "Clinton", 1: "Dole"})
print(survey.head(3), end="\n\n", flush=True)

learner = EKGABNStructureEstimator(random_state=0).fit(survey)
print(metrics.cpdag(learner), end="\n\n", flush=True)
voter = {"age": 63, "left_right": 6}
print(f"The vote of {voter}, with 95% bounds:")
print(learner.network_.query("vote", voter, interval=0.95).round(2), end="\n\n")
if find_spec("matplotlib"):
    Path("figures").mkdir(exist_ok=True)
    NetworkDisplay.from_estimator(learner, evidence=voter).figure_.savefig("figures/election.png")
    print("The picture is in figures/election.png.")
else:
    print("Install matplotlib to get this as a picture.")

print("\n2. A published benchmark: Alarm, from 1,000 sampled rows\n")
frame, truth = datasets.sample_network("alarm", 1000, random_state=0)
started = time.perf_counter()
learner = EKGABNStructureEstimator(random_state=0).fit(frame)
seconds = time.perf_counter() - started
n_learned, n_true = len(learner.network_.edges), len(truth.edges)
print(f"Learned {n_learned} edges in {seconds:.2f} seconds; it has {n_true}.")
print(f"CPDAG F1 is {metrics.cpdag_f1(truth, learner):.2f}, where 1 is the true graph.")

print("\n3. Naive Bayes on correlated features: 450 held-out images of handwritten digits\n")
X_train, X_test, y_train, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
pipeline = make_pipeline(KernelICA(contrast="conditional", random_state=0), GaussianNB())
for name, model in {"GaussianNB": GaussianNB(), "KernelICA + GaussianNB": pipeline}.items():
    accuracy = model.fit(X_train, y_train).score(X_test, y_test)
    loss = log_loss(y_test, model.predict_proba(X_test))
    print(f"{name:26}accuracy {accuracy:.3f}, log loss {loss:.2f}")
