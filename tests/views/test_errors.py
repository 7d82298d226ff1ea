"""Errors, told in terms of the code that raised them."""

import runpy

import pytest

from crm_tutorial.views.source import describe_error


@pytest.mark.parametrize(
    ("file", "code", "place"),
    [
        ("checks.py", "1 / 0", "checks.py"),
        ("2817.py", "1 / 0", "your cell"),
        ("checks.py", "(lambda: 1 / 0)()", "<lambda>"),
    ],
)
def test_an_error_names_its_function_or_file_or_cell(file, code, place, tmp_path):
    (tmp_path / file).write_text(code, encoding="utf-8")
    with pytest.raises(ZeroDivisionError) as raised:
        runpy.run_path(str(tmp_path / file))
    assert describe_error(raised.value).endswith(f"In {place}, line 1:\n    {code}")
