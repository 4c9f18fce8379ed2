"""
Help naive Bayes with kernel features
=====================================

Two bent rings defeat naive Bayes, which takes the columns to be independent within each class. The
pictures show held-out rows, and the accuracy on them.
"""

from matplotlib import pyplot
from sklearn.datasets import make_circles
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import skbn

X, y = make_circles(900, noise=0.08, factor=0.55, random_state=0)
X = X @ [[1, 0.8], [0.4, 1]]
X[:, 1] += 0.8 * X[:, 0] ** 2
models = {
    "GaussianNB alone": GaussianNB(),
    "Conditional KernelICA": make_pipeline(
        skbn.KernelICA(contrast="conditional", random_state=0), GaussianNB()
    ),
    "KernelFisherDiscriminant": make_pipeline(skbn.KernelFisherDiscriminant(), GaussianNB()),
    "ClassConditionalICA": skbn.ClassConditionalICA(random_state=0),
}
_, axes = pyplot.subplots(1, 4, figsize=(12, 3.2), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    accuracy = model.fit(X[:450], y[:450]).score(X[450:], y[450:])
    print(f"{accuracy:.2f}  {name}")
    DecisionBoundaryDisplay.from_estimator(model, X, ax=ax, eps=0.2, cmap="RdBu", alpha=0.4)
    ax.scatter(*X[450:].T, c=y[450:], cmap="RdBu", s=7)
    ax.set(title=f"{name}: {accuracy:.2f}", xticks=[], yticks=[])
pyplot.show()
