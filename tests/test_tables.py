import numpy as np

import freeboundary as fb


def test_numbers_align_right_and_text_left():
    table = fb.Table({"name": ["a", "long"], "x": [-0.0, 1 / 3], "n": [None, 12]}, "Title", digits=3)
    assert str(table) == "Title\nname      x   n\na         0\nlong  0.333  12"


def test_text_stays_text_in_html():
    page = fb.Table({"<i>": ["<script>"]}, "<b>")._repr_html_()
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<i>", "<script>", "<b>"))


def test_a_long_table_prints_its_ends_and_converts_whole():
    table = fb.Table({"x": np.arange(1000) / 7})
    assert len(str(table).splitlines()) == 22
    np.testing.assert_array_equal(table.to_pandas()["x"], np.arange(1000) / 7)


def test_records_may_have_different_columns():
    table = fb.Table.from_records([{"a": np.int64(1)}, {"b": 2}])
    assert table.to_records() == [{"a": 1, "b": None}, {"a": None, "b": 2}]
    assert type(table.to_records()[0]["a"]) is int


def test_tables_export_to_csv_and_latex(tmp_path):
    table = fb.Table({"a_b": ["5%", "c"], "x": [1 / 3, np.nan]}, digits=2)
    table.to_csv(tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == table.to_csv() == f"a_b,x\n5%,{1 / 3}\nc,\n"
    assert table.to_latex().splitlines()[2:6] == [r"a\_b & x \\", r"\midrule", r"5\% & 0.33 \\", r"c &  \\"]
