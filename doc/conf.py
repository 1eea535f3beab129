"""Sphinx settings. Only the browser needs the network, to fetch MathJax."""

import sklearn_fairens

project = "sklearn_fairens"
release = sklearn_fairens.__version__
html_theme = "furo"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["width.css"]
default_role = "literal"
exclude_patterns = ["_build"]
extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]

templates_path = ["_templates"]
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": r"demo\.py",
    "download_all_examples": False,
    "write_computation_times": False,
}
