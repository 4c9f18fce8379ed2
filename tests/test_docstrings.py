"""Every public function, method and class is documented in numpydoc's form."""

import inspect
import re

import pytest
from sklearn.base import BaseEstimator

import skbn
from skbn import datasets, metrics, plot


def list_public():
    found = {}
    for module in skbn, datasets, metrics, plot:
        for name in module.__all__:
            if not callable(thing := getattr(module, name)):
                continue
            found[f"{module.__name__}.{name}"] = thing
            for member, method in inspect.getmembers(thing, callable):
                is_ours = (getattr(method, "__module__", None) or "").startswith("skbn")
                if inspect.isclass(thing) and is_ours and not member.startswith("_"):
                    found[f"{module.__name__}.{name}.{member}"] = method
    return found


def read_section(thing, title):
    found = re.search(rf"(?ms)^{title}\n-+\n(.*?)(^\w[\w ]*\n-+\n|\Z)", inspect.getdoc(thing) or "")
    return found[1] if found else ""


PUBLIC = list_public()


@pytest.mark.parametrize("name", PUBLIC)
def test_its_parameters_and_its_result_are_listed(name):
    thing = PUBLIC[name]
    signature = inspect.signature(thing)
    headings = re.findall(r"(?m)^(\S.*?) : ", read_section(thing, "Parameters"))
    listed = {word.strip("*") for heading in headings for word in heading.split(", ")}
    assert listed == signature.parameters.keys() - {"self"}
    if not inspect.isclass(thing) and signature.return_annotation is not None:
        assert read_section(thing, "Returns")
    if inspect.isclass(thing) and issubclass(thing, BaseEstimator):
        assert ">>>" in read_section(thing, "Examples")
