"""
Tune by a grid search
=====================

GridSearchCV tunes the published genetic algorithm by the likelihood of held-out rows, and the
kernel by the log loss of naive Bayes. The picture shows the second grid.
"""

from matplotlib import pyplot
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import EKGABNStructureEstimator, KernelICA, datasets

folds = KFold(3, shuffle=True, random_state=0)

frame, _ = datasets.sample_network("child", 1000, random_state=0)
grid = {"population_size": [100, 300], "n_generations": [100, 300]}
search = GridSearchCV(EKGABNStructureEstimator.paper(random_state=0), grid, cv=folds)
search.fit(frame)
print(f"Held-out log-likelihood {search.best_score_:.2f} with {search.best_params_}")

X, y = load_wine(return_X_y=True, as_frame=True)
grid = {"kernelica__gamma": [None, 0.01, 0.1], "kernelica__n_components": ["auto", 5, 30]}
pipeline = make_pipeline(KernelICA(random_state=0), GaussianNB())
search = GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(X, y)
print(f"Log loss {-search.best_score_:.3f} with {search.best_params_}")

losses = -search.cv_results_["mean_test_score"].reshape(3, 3)
_, ax = pyplot.subplots(figsize=(6, 3.5), layout="constrained")
for gamma, row in zip(grid["kernelica__gamma"], losses, strict=True):
    ax.plot(["auto", "5", "30"], row, "o-", label=f"gamma={gamma}")
ax.set(xlabel="n_components", ylabel="log loss")
ax.legend()
pyplot.show()
