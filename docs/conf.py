project = "skbn"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": r"(^|/)(?!plot_)\w+\.py$",
    "download_all_examples": False,
    "write_computation_times": False,
    "within_subsection_order": "FileNameSortKey",
}
exclude_patterns = ["_build"]
html_theme = "furo"
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator,tuple"}
autodoc_default_options["exclude-members"] = (
    "dag_,get_metadata_routing,set_fit_request,set_score_request,set_predict_request,set_transform_request"
)
suppress_warnings = ["ref.ref"]  # labels of scikit-learn's own manual, in inherited docstrings
napoleon_use_ivar = True
