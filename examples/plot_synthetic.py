"""
Make synthetic rows
===================

A network is learned from half of a real table of cell nuclei. Its samples look like the other half,
and keep the rule that the mean of a measure is at most its worst value.
"""

from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer

from skbn import EKGABNStructureEstimator, metrics

names = ["mean radius", "mean area", "mean concavity", "worst concavity", "target"]
cells = load_breast_cancer(as_frame=True).frame[names]
training, held_out = cells[::2], cells[1::2]
network = EKGABNStructureEstimator(random_state=0).fit(training).network_
synthetic = network.sample(len(held_out), random_state=0)
print(*network.rules, sep="\n")
print(metrics.compare_samples(training, synthetic, held_out))

_, axes = pyplot.subplots(1, 2, figsize=(8, 3.5), sharex=True, sharey=True, layout="constrained")
for ax, rows, title in zip(axes, [held_out, synthetic], ["Held out", "Synthetic"], strict=True):
    ax.scatter(
        rows["mean concavity"], rows["worst concavity"], c=rows["target"], cmap="coolwarm", s=9
    )
    ax.set(title=title, xlabel="mean concavity", ylabel="worst concavity")
pyplot.show()
