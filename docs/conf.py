"""The manual as a site. `make docs` builds it, and fails on any warning, such as a broken link."""

import sys
from pathlib import Path

from offchart import __version__

sys.path.append(str(Path(__file__).with_name("site")))

project = "offchart"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "references"]

myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False  # It would turn the dashes of a --flag into one.

default_role = "literal"  # Docstrings mark code as Markdown does.
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
napoleon_use_ivar = True
python_use_unqualified_type_names = True
toc_object_entries = False

html_theme = "furo"
html_title = f"offchart {release}"
html_static_path = ["site/static"]
html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = html_use_index = False
# A summary of each result would need a request, which a page that is opened from disk cannot make.
html_show_search_summary = False
