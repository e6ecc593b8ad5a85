"""For scripts/reference, which runs Sphinx beside a copy of the package. Nothing is imported."""

project = "strew"
extensions = ["autoapi.extension"]
autoapi_dirs = ["strew"]
autoapi_options = ["members", "undoc-members", "imported-members", "inherited-members"]
autoapi_python_class_content = "both"
python_use_unqualified_type_names = True
default_role = "code"  # the docstrings mark code as Markdown does
