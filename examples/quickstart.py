"""Learn a network and compare it with the true one; then help naive Bayes on a real table."""

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import EKGABNStructureEstimator, KernelICA, datasets, metrics

print("Learning Asia from 5,000 rows. The very first run compiles for about a minute or less.\n")
frame, truth = datasets.sample_network("asia", 5000, random_state=0)
learner = EKGABNStructureEstimator(random_state=0).fit(frame)

print(f"{'variable':10}{'true parents':16}learned parents")
for node in truth.nodes:
    true, learned = (", ".join(sorted(n.parents[node])) or "-" for n in (truth, learner.network_))
    print(f"{node:10}{true:16}{learned}")
print(
    f"\nBDeu {learner.score_:.1f}; the true graph has {metrics.structure_score(truth, frame):.1f}."
)
print(
    f"CPDAG F1 {metrics.cpdag_f1(truth, learner):.2f}. Some arcs fit equally well either way round."
)

X, y = load_digits(return_X_y=True)
print("\nAccuracy on handwritten digits, 5 folds:")
for name, model in {
    "GaussianNB": GaussianNB(),
    "KernelICA + GaussianNB": make_pipeline(
        KernelICA(contrast="conditional", random_state=0), GaussianNB()
    ),
}.items():
    print(f"{name:26}{cross_val_score(model, X, y, cv=5).mean():.3f}")
