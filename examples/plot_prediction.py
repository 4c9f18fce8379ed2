"""
Explain a prediction
====================

A network predicts how a patient's diabetes will progress. The picture shows how far each of one
patient's values moves that prediction.
"""

from matplotlib import pyplot
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from skbn import BayesianNetworkRegressor
from skbn.plot import EvidenceDisplay

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=1)
model = BayesianNetworkRegressor(random_state=0).fit(X_train, y_train)
print(f"R² on held-out rows: {model.score(X_test, y_test):.2f}")
EvidenceDisplay.from_estimator(model, X_test, row=0)
pyplot.show()
