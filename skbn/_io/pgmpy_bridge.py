"""Conversions to and from pgmpy, which takes seconds to import and so loads on first use."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from skbn._graphs.dag import Parents, list_edges
from skbn._nodes.base import Definition
from skbn._nodes.categorical import CategoricalNode, DiscreteDefinition, dense_table, parent_shape
from skbn._nodes.definition import check_definition, list_parents, select
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._schema.columns import plain


def _fill(graph: Any, parents: Parents) -> Any:
    graph.add_nodes_from(list(parents))
    graph.add_edges_from(list_edges(parents))
    return graph


def to_dag(parents: Parents) -> Any:
    from pgmpy.base import DAG

    return _fill(DAG(), parents)


def _to_discrete(definition: DiscreteDefinition) -> Any:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = _fill(DiscreteBayesianNetwork(), list_parents(definition))
    for node, parents in list_parents(definition).items():
        cpd = TabularCPD(
            node,
            len(definition[node].states),
            dense_table(definition, node).T,
            evidence=list(parents) or None,
            evidence_card=parent_shape(definition, node) or None,
            state_names={name: list(definition[name].states) for name in (node, *parents)},
        )
        model.add_cpds(cpd)
    return model


def _match_cpds(model: Any) -> dict[Hashable, Any]:
    cpds = {cpd.variable: cpd for cpd in model.get_cpds()}
    for node in model.nodes():
        if node not in cpds or set(cpds[node].variables[1:]) != set(model.predecessors(node)):
            raise ValueError(f"The model has no CPD for {node!r} that matches its parents.")
    return {node: cpds[node] for node in model.nodes()}


def _from_discrete(model: Any) -> DiscreteDefinition:
    cpds = _match_cpds(model)
    states = {node: tuple(map(plain, cpds[node].state_names[node])) for node in model.nodes()}
    parents = {node: tuple(cpds[node].variables[1:]) for node in states}
    definition = {}
    for node in states:
        values = np.asarray(cpds[node].values, float)
        for axis, parent in enumerate(parents[node], start=1):
            # A CPD may list a parent's states in another order than the parent's own does.
            listed = list(cpds[node].state_names[parent])
            if set(listed) != set(states[parent]):
                raise ValueError(
                    f"The CPDs of {node!r} and {parent!r} disagree on the latter's states."
                )
            values = values.take([listed.index(state) for state in states[parent]], axis=axis)
        table = values.reshape(len(values), -1).T.copy()
        definition[node] = CategoricalNode(states[node], parents[node], table)
    return check_definition(definition)


def _to_gaussian(definition: Definition) -> Any:
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    gaussian = select(definition, GaussianNode)
    model = _fill(LinearGaussianBayesianNetwork(), list_parents(definition))
    for node, regression in gaussian.items():
        *beta, variance = regression.coefficients[0].tolist()
        model.add_cpds(LinearGaussianCPD(node, beta, variance**0.5, list(regression.regressors)))
    return model


def _from_gaussian(model: Any) -> Definition:
    definition = {
        node: GaussianNode.linear(tuple(cpd.evidence), [*cpd.beta, cpd.std * abs(cpd.std)])
        for node, cpd in _match_cpds(model).items()
    }
    return check_definition(definition)


def to_model(definition: Definition) -> Any:
    discrete = select(definition, CategoricalNode)
    return _to_discrete(discrete) if len(discrete) == len(definition) else _to_gaussian(definition)


def from_model(model: Any) -> Definition:
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    if isinstance(model, DiscreteBayesianNetwork):
        return _from_discrete(model)
    if isinstance(model, LinearGaussianBayesianNetwork):
        return _from_gaussian(model)
    raise TypeError(
        "model must be a pgmpy DiscreteBayesianNetwork or LinearGaussianBayesianNetwork; got "
        f"{type(model).__name__}."
    )
