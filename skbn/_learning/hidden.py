"""Finding the hidden variables of a given graph: those whose columns have no values."""

from collections.abc import Hashable
from dataclasses import replace

from skbn._inference.choice import has_exact_steps
from skbn._learning.models import MODELS, AutomaticModel
from skbn._learning.plan import Plan
from skbn._schema.columns import Columns
from skbn._validation import warn
from skbn.exceptions import ModelWarning


def with_hidden(plan: Plan, columns: Columns) -> Plan:
    """Return the plan that knows of them, or raise a ValueError for one that cannot be fitted."""
    edges, hidden = plan.constraints.required, set()
    causes, ends = {parent for parent, _ in edges}, {name for edge in edges for name in edge}
    for name in columns.names:
        if name not in ends or not columns.is_empty(name):
            continue
        option = plan.options.missing[name]
        if plan.search is not None:
            warn(
                f"{name!r} has no values, so its edges will say nothing. To fit it as a hidden "
                "variable, give the whole graph to FixedStructureEstimator.",
                ModelWarning,
            )
        elif option == "category" and name in causes:
            warn(
                f"{name!r} has no values, and missing='category' makes it a constant. To fit it as "
                "a hidden variable, leave it out of a dict for missing.",
                ModelWarning,
            )
        elif option == "marginalize":
            if isinstance(plan.model, AutomaticModel):
                plan = plan.with_model(MODELS["bins"])
            _check_fittable(plan, name, has_children=name in causes)
            hidden.add(name)
    return replace(plan, options=replace(plan.options, hidden=frozenset(hidden)))


def _check_fittable(plan: Plan, name: Hashable, has_children: bool) -> None:
    if not has_children:
        raise ValueError(
            f"{name!r} has no values and no children, so no row tells anything of it. Remove its "
            "edges."
        )
    if not has_exact_steps(plan.model.kinds):
        raise ValueError(
            f"{name!r} has no values, so it is a hidden variable. This continuous_model only draws "
            "what is missing, which is too rough to fit one. Use 'bins' or 'gaussian'."
        )
