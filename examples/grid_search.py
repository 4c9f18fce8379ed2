"""Tune the genetic algorithm and the kernel in two processes, and discretise in a pipeline."""

from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

from skbn import EKGABNStructureEstimator, KernelICA, datasets

frame, _ = datasets.sample_network("child", 1000, random_state=0)
grid = {"population_size": [4, 10], "max_parents": [1, 4], "arc_penalty": [0, "auto"]}
search = GridSearchCV(EKGABNStructureEstimator(random_state=0), grid, n_jobs=2).fit(frame)
print(f"Held-out log-likelihood {search.best_score_:.2f} with {search.best_params_}")

X, y = load_wine(return_X_y=True, as_frame=True)
grid = {"kernelica__gamma": [0.01, 0.1], "kernelica__n_components": [5, 15]}
pipeline = make_pipeline(KernelICA(random_state=0), GaussianNB())
search = GridSearchCV(pipeline, grid, n_jobs=2).fit(X, y)
print(f"Accuracy {search.best_score_:.3f} with {search.best_params_}")

binner = KBinsDiscretizer(3, encode="ordinal", strategy="kmeans")
pipeline = make_pipeline(binner, EKGABNStructureEstimator(random_state=0))
pipeline.set_output(transform="pandas").fit(X)
print("Arcs between the measurements of wine:", pipeline[-1].network_.edges)
