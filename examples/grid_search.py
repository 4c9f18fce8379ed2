"""Tune the published genetic algorithm, the kernel, and the number of bins, in two processes."""

from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import EKGABNStructureEstimator, KernelICA, datasets

folds = KFold(3, shuffle=True, random_state=0)

frame, _ = datasets.sample_network("child", 1000, random_state=0)
grid = {"population_size": [100, 300], "n_generations": [100, 300]}
search = GridSearchCV(EKGABNStructureEstimator.paper(random_state=0), grid, cv=folds, n_jobs=2)
search.fit(frame)
print(f"Held-out log-likelihood {search.best_score_:.2f} with {search.best_params_}")

X, y = load_wine(return_X_y=True, as_frame=True)
grid = {"kernelica__gamma": [None, 0.01, 0.1], "kernelica__n_components": ["auto", 5, 30]}
pipeline = make_pipeline(KernelICA(random_state=0), GaussianNB())
search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", n_jobs=2).fit(X, y)
print(f"Log loss {-search.best_score_:.3f} with {search.best_params_}")

learner = EKGABNStructureEstimator(random_state=0)
search = GridSearchCV(learner, {"n_bins": ["auto", 3, 8, 12]}, cv=folds, n_jobs=2).fit(X)
print(f"Edges of wine with {search.best_params_}:", search.best_estimator_.network_.edges)
